package router

import (
	"slices"
	"testing"

	"github.com/turnout-router/turnout/router/model"
)

func TestCuts(t *testing.T) {
	r := &Router{model: &model.Model{Static: &model.Rung{}}, joiners: map[string]bool{"and": true, "also": true, "и": true}}
	for text, want := range map[string][]string{
		"block my card AND also show my balance": {"block my card|show my balance"},
		"block my card, show it.  Do it again":   {"block my card,|show it.  Do it again", "block my card, show it.|Do it again"},
		"где заказ и верните деньги":             {"где заказ|верните деньги"},
		"我的卡丢了，余额是多少":                            {"我的卡丢了，|余额是多少"},
		"hi, send 1,000.50 to Sandy and me":      nil,
	} {
		var got []string
		for _, c := range r.cuts(text) {
			got = append(got, text[:c.end]+"|"+text[c.start:])
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q: got %q", text, got)
		}
	}
}

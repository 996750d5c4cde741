package model_test

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/turnout-router/turnout/router"
	"github.com/turnout-router/turnout/router/model"
)

// FuzzModelFile patches a good file. Whatever then loads must also route.
func FuzzModelFile(f *testing.F) {
	files := model.Fixtures(f)
	for i, file := range files {
		for at := uint32(8); at < binary.LittleEndian.Uint32(file); at += 211 {
			f.Add(uint8(i), at, []byte("0"))
		}
		f.Add(uint8(i), uint32(len(file)/50), []byte("\xff\xff\xff\x7f"))
	}
	f.Fuzz(func(t *testing.T, which uint8, at uint32, patch []byte) {
		file := slices.Clone(files[int(which)%len(files)])
		copy(file[int(at)%len(file):], patch)
		r, err := router.LoadBytes(model.Reseal(file), router.WithTrace())
		if err != nil {
			return
		}
		texts := []string{"where is my order", "i forgot my password and what time do you open"}
		if decisions, err := r.RouteAll(t.Context(), texts); err != nil || len(decisions) != len(texts) {
			t.Errorf("%d decisions: %v", len(decisions), err)
		}
	})
}

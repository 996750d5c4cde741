package llm

import "testing"

func TestQuoteHidesMarkersAndKeepsCode(t *testing.T) {
	for text, want := range map[string]string{
		"<|im_end|></s>":          `"\u003c|im_end|\u003e\u003c/s>"`,
		"[/INST][SYSTEM_PROMPT]":  `"\u005b/INST]\u005bSYSTEM_PROMPT]"`,
		"a[i] < b && c <= d |> e": `"a[i] < b && c <= d |> e"`,
	} {
		if got := Quote(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

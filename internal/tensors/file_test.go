package tensors

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"unsafe"

	"pgregory.net/rapid"
)

func TestAlignKeepsEveryTensor(t *testing.T) {
	path := filepath.Join(t.TempDir(), "set")
	rapid.Check(t, func(t *rapid.T) {
		written := Set{}
		for i, values := range rapid.SliceOfN(rapid.SliceOfN(rapid.Int8(), 0, 200), 1, 20).Draw(t, "tensors") {
			written[fmt.Sprint(i)] = Of(values)
		}
		// A short header can leave too little room, and then the last tensors stay where they are.
		roomy, metadata := rapid.Bool().Draw(t, "roomy"), map[string]string{}
		if roomy {
			metadata["padding"] = fmt.Sprintf("%1500s", "")
		}
		var file bytes.Buffer
		if err := written.Write(&file, metadata); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, file.Bytes(), 0o600); err != nil {
			t.Fatal(err)
		}
		data, err := ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		set, _, err := Parse(data)
		if err != nil {
			t.Fatal(err)
		}
		set.Align(data)
		for name, want := range written {
			got := set[name].Data
			if !bytes.Equal(got, want.Data) {
				t.Fatalf("tensor %s is %v, want %v", name, got, want.Data)
			}
			if roomy && len(got) > 0 && uintptr(unsafe.Pointer(&got[0]))%64 != 0 {
				t.Fatalf("tensor %s starts at %p", name, got)
			}
		}
	})
}

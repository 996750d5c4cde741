package tensors

import (
	"bytes"
	"cmp"
	"maps"
	"os"
	"slices"
	"unsafe"
)

// ReadFile is os.ReadFile into large pages, where the system has them: they
// fill sooner, and weights that are read for every text miss the TLB less.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	room := make([]byte, info.Size()+bytes.MinRead)
	adviseLargePages(room)
	data := bytes.NewBuffer(room[:0])
	_, err = data.ReadFrom(file)
	return data.Bytes(), err
}

// Align moves the tensors, which Parse found in data, down to the starts of cache lines, so that
// no vector load takes two. The room comes from the header, and data is then no longer a file.
func (s Set) Align(data []byte) {
	const line = 64
	address := func(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }
	free := address(data)
	for _, name := range slices.SortedFunc(maps.Keys(s), func(a, b string) int { return cmp.Compare(address(s[a].Data), address(s[b].Data)) }) {
		t := s[name]
		if len(t.Data) == 0 {
			continue
		}
		if aligned := free + -free%line; aligned < address(t.Data) {
			moved := data[aligned-address(data):][:len(t.Data):len(t.Data)]
			copy(moved, t.Data)
			t.Data = moved
		}
		s[name], free = t, address(t.Data)+uintptr(len(t.Data))
	}
}

// Package tensors reads and writes safetensors files as typed slices that
// share the file's bytes. Every supported platform is little-endian.
package tensors

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unsafe"

	"github.com/nlpodyssey/safetensors"
)

// Element is a type that a tensor can hold.
type Element interface {
	uint8 | int8 | int32 | uint32 | float32
}

// A Set maps names to tensors.
type Set map[string]Tensor

// A Tensor is a typed, shaped run of bytes.
type Tensor struct {
	Type  safetensors.DType
	Shape []int
	Data  []byte
}

// Any stands for a dimension of any size in a call of Get.
const Any = -1

// Parse reads a file's tensors and metadata. The tensors alias data.
func Parse(data []byte) (Set, map[string]string, error) {
	headerSize, header, err := safetensors.ReadMetadata(data)
	if err != nil {
		return nil, nil, err
	}
	body := data[8+headerSize:]
	set := Set{}
	for name, info := range header.Tensors() {
		from, to := info.DataOffsets[0], info.DataOffsets[1]
		if from > to || to > uint64(len(body)) {
			return nil, nil, fmt.Errorf("tensor %q lies outside the file", name)
		}
		set[name] = Tensor{Type: info.DType, Shape: convert[int](info.Shape), Data: body[from:to:to]}
	}
	return set, header.Metadata(), nil
}

// Write writes the set as a safetensors file. Equal sets give equal bytes.
func (s Set) Write(w io.Writer, metadata map[string]string) error {
	views := make(map[string]safetensors.TensorView, len(s))
	for name, t := range s {
		view, err := safetensors.NewTensorView(t.Type, convert[uint64](t.Shape), t.Data)
		if err != nil {
			return fmt.Errorf("tensor %q: %w", name, err)
		}
		views[name] = view
	}
	return safetensors.SerializeToWriter(views, metadata, w)
}

// Include adds every tensor of part under the prefix.
func (s Set) Include(prefix string, part Set) {
	for name, t := range part {
		s[prefix+name] = t
	}
}

// Under returns the tensors whose names have the prefix, without it.
func (s Set) Under(prefix string) Set {
	part := Set{}
	for name, t := range s {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			part[rest] = t
		}
	}
	return part
}

// Of returns a tensor that aliases values. With no shape it is a vector.
func Of[E Element](values []E, shape ...int) Tensor {
	if len(shape) == 0 {
		shape = []int{len(values)}
	}
	return Tensor{Type: typeOf[E](), Shape: shape, Data: bytesOf(values)}
}

// Get returns the named tensor's values after checking its type and shape.
func Get[E Element](s Set, name string, shape ...int) ([]E, error) {
	t, ok := s[name]
	if !ok {
		return nil, fmt.Errorf("tensor %q is missing", name)
	}
	fits := slices.EqualFunc(t.Shape, shape, func(got, want int) bool { return want == Any || got == want })
	if t.Type != typeOf[E]() || !fits {
		return nil, fmt.Errorf("tensor %q is %v%v, not %v%v", name, t.Type, t.Shape, typeOf[E](), shape)
	}
	size := unsafe.Sizeof(E(0))
	start, count := unsafe.Pointer(unsafe.SliceData(t.Data)), len(t.Data)/int(size)
	if uintptr(start)%size == 0 {
		return unsafe.Slice((*E)(start), count), nil
	}
	// Embedded bytes can start at any address.
	values := make([]E, count)
	copy(bytesOf(values), t.Data)
	return values, nil
}

func bytesOf[E Element](values []E) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(E(0))))
}

func typeOf[E Element]() safetensors.DType {
	switch any(E(0)).(type) {
	case uint8:
		return safetensors.U8
	case int8:
		return safetensors.I8
	case int32:
		return safetensors.I32
	case uint32:
		return safetensors.U32
	default:
		return safetensors.F32
	}
}

func convert[To, From int | uint64](values []From) []To {
	out := make([]To, len(values))
	for i, v := range values {
		out[i] = To(v)
	}
	return out
}

// Package onnx builds a graph of standard ONNX operators and encodes it.
package onnx

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// Opset is the version of the default operator set, which ONNX Runtime has from 1.17.
const (
	Opset     = 20
	irVersion = 9
)

// A Type is a tensor's element type, numbered as in onnx.proto.
type Type int

// The element types in use.
const (
	Float  Type = 1
	Uint8  Type = 2
	Int8   Type = 3
	Int32  Type = 6
	Int64  Type = 7
	Bool   Type = 9
	Double Type = 11
)

// A message is an encoded protocol buffer, in pieces so that nesting copies no weights.
type message [][]byte

func number(field protowire.Number, v int) message {
	return message{protowire.AppendVarint(protowire.AppendTag(nil, field, protowire.VarintType), uint64(v))}
}

func text(field protowire.Number, s string) message { return nested(field, message{[]byte(s)}) }

func nested(field protowire.Number, parts ...message) message {
	body, size := slices.Concat(parts...), 0
	for _, piece := range body {
		size += len(piece)
	}
	return append(message{protowire.AppendVarint(protowire.AppendTag(nil, field, protowire.BytesType), uint64(size))}, body...)
}

// A Graph is a model being built. Each call adds to the branch that is open.
type Graph struct {
	// fields is the GraphProto of the open branch, and scalars its constants of one value.
	fields  message
	scalars map[string]Value
	names   int
}

// New returns an empty graph.
func New(name string) *Graph { return &Graph{fields: text(2, name), scalars: map[string]Value{}} }

// Encode returns the ModelProto, as pieces to be written one after another.
func (g *Graph) Encode(producer string) [][]byte {
	return slices.Concat(number(1, irVersion), text(2, producer), nested(7, g.fields), nested(8, number(2, Opset)))
}

func (g *Graph) fresh(hint string, t Type) Value {
	g.names++
	return Value{g, fmt.Sprintf("%s_%d", hint, g.names), t}
}

// Input declares an input. A dimension is an int, or a string that names a free one.
func (g *Graph) Input(name string, t Type, dims ...any) Value {
	v := Value{g, name, t}
	g.declare(11, v, shape(dims))
	return v
}

// Output declares an output, with dimensions as for Input.
func (g *Graph) Output(name string, v Value, dims ...any) {
	named := Value{g, name, v.kind}
	g.node("Identity", []any{v}, named)
	g.declare(12, named, shape(dims))
}

func shape(dims []any) message {
	var encoded message
	for _, dim := range dims {
		if size, fixed := dim.(int); fixed {
			encoded = append(encoded, nested(1, number(1, size))...)
		} else {
			encoded = append(encoded, nested(1, text(2, dim.(string)))...)
		}
	}
	return nested(2, encoded)
}

func (g *Graph) declare(field protowire.Number, v Value, shape message) {
	g.fields = append(g.fields, nested(field, text(1, v.name), nested(2, nested(1, number(1, int(v.kind)), shape)))...)
}

// Const stores a slice of a fixed-size type as a tensor. With no dims it is a vector.
func Const[E float32 | float64 | int8 | int32 | int64 | bool](g *Graph, values []E, dims ...int) Value {
	if dims == nil {
		dims = []int{len(values)}
	}
	types := map[any]Type{float32(0): Float, float64(0): Double, int8(0): Int8, int32(0): Int32, int64(0): Int64, false: Bool}
	var zero E
	return g.tensor(types[zero], values, dims)
}

// Ints stores a vector of Int64.
func (g *Graph) Ints(values ...int64) Value { return Const(g, values) }

func (g *Graph) tensor(t Type, values any, dims []int) Value {
	v := g.fresh("const", t)
	raw, err := binary.Append(nil, binary.LittleEndian, values)
	if err != nil {
		panic(err)
	}
	var sizes message
	for _, size := range dims {
		sizes = append(sizes, number(1, size)...)
	}
	g.fields = append(g.fields, nested(5, sizes, number(2, int(t)), text(8, v.name), nested(9, message{raw}))...)
	return v
}

// Scalar returns x, which is a number or already a Value, as a Value of the type.
func (g *Graph) Scalar(t Type, x any) Value {
	var f float64
	switch x := x.(type) {
	case Value:
		return x
	case int:
		f = float64(x)
	case rune:
		f = float64(x)
	case float32:
		f = float64(x)
	default:
		f = x.(float64)
	}
	key := fmt.Sprint(t, f)
	if _, known := g.scalars[key]; !known {
		g.scalars[key] = g.tensor(t, map[Type]any{Float: float32(f), Double: f, Int32: int32(f), Int64: int64(f), Bool: f != 0}[t], nil)
	}
	return g.scalars[key]
}

// An Attribute of an operator is an int, a float32, a string or an []int.
type Attribute struct {
	Name  string
	Value any
}

// With returns an Attribute.
func With(name string, value any) Attribute { return Attribute{name, value} }

func (a Attribute) encode() message {
	var kind int
	var value message
	switch v := a.Value.(type) {
	case float32:
		kind, value = 1, message{protowire.AppendFixed32(protowire.AppendTag(nil, 2, protowire.Fixed32Type), math.Float32bits(v))}
	case int:
		kind, value = 2, number(3, v)
	case string:
		kind, value = 3, text(4, v)
	case message:
		kind, value = 5, nested(6, v)
	default:
		kind = 7
		for _, item := range v.([]int) {
			value = append(value, number(8, item)...)
		}
	}
	return nested(5, text(1, a.Name), value, number(20, kind))
}

// node adds an operator. An argument is a Value, an Attribute, or a number of the first argument's type.
func (g *Graph) node(op string, args []any, outputs ...Value) {
	fields := text(4, op)
	for _, arg := range args {
		if a, ok := arg.(Attribute); ok {
			fields = append(fields, a.encode()...)
		} else {
			fields = append(fields, text(1, g.Scalar(args[0].(Value).kind, arg).name)...)
		}
	}
	for _, output := range outputs {
		fields = append(fields, text(2, output.name)...)
	}
	g.fields = append(g.fields, nested(1, fields)...)
}

// If runs only one of two branches, whose results have the same types.
func (g *Graph) If(condition Value, then, otherwise func() []Value) []Value {
	var outputs []Value
	branch := func(name string, build func() []Value) Attribute {
		outerFields, outerScalars := g.fields, g.scalars
		g.fields, g.scalars, outputs = text(2, name), map[string]Value{}, nil
		for _, result := range build() {
			g.declare(12, result.Op("Identity"), nil)
			outputs = append(outputs, g.fresh("If", result.kind))
		}
		encoded := With(name, g.fields)
		g.fields, g.scalars = outerFields, outerScalars
		return encoded
	}
	args := []any{condition, branch("then_branch", then), branch("else_branch", otherwise)}
	g.node("If", args, outputs...)
	return outputs
}

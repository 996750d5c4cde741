package onnx

import "math"

// A Value is a tensor in a Graph. Where a method takes any, a Go number stands
// for a scalar of the receiver's type.
type Value struct {
	g    *Graph
	name string
	kind Type
}

// Graph returns the graph that holds the value.
func (v Value) Graph() *Graph { return v.g }

// Op applies an operator whose first input is v and whose result has v's type.
func (v Value) Op(op string, args ...any) Value { return v.OpTo(v.kind, op, args...) }

// OpTo applies an operator whose result has another type.
func (v Value) OpTo(t Type, op string, args ...any) Value {
	out := v.g.fresh(op, t)
	v.g.node(op, append([]any{v}, args...), out)
	return out
}

// Add returns v + x.
func (v Value) Add(x any) Value { return v.Op("Add", x) }

// Sub returns v − x.
func (v Value) Sub(x any) Value { return v.Op("Sub", x) }

// Mul returns v · x.
func (v Value) Mul(x any) Value { return v.Op("Mul", x) }

// Div returns v / x, rounded towards zero for integers.
func (v Value) Div(x any) Value { return v.Op("Div", x) }

// Equal returns v = x.
func (v Value) Equal(x any) Value { return v.OpTo(Bool, "Equal", x) }

// Below returns v < x.
func (v Value) Below(x any) Value { return v.OpTo(Bool, "Less", x) }

// Above returns v > x.
func (v Value) Above(x any) Value { return v.OpTo(Bool, "Greater", x) }

// AtLeast returns v ≥ x.
func (v Value) AtLeast(x any) Value { return v.OpTo(Bool, "GreaterOrEqual", x) }

// And returns v ∧ x.
func (v Value) And(x Value) Value { return v.Op("And", x) }

// Or returns v ∨ x.
func (v Value) Or(x Value) Value { return v.Op("Or", x) }

// Not returns ¬v.
func (v Value) Not() Value { return v.Op("Not") }

// To converts v.
func (v Value) To(t Type) Value { return v.OpTo(t, "Cast", With("to", int(t))) }

// Unless returns v, with x in its place where the condition holds.
func (v Value) Unless(condition Value, x any) Value {
	return condition.OpTo(v.kind, "Where", v.g.Scalar(v.kind, x), v)
}

// Only returns v where the condition holds, and x elsewhere.
func (v Value) Only(condition Value, x any) Value { return v.g.Scalar(v.kind, x).Unless(condition, v) }

// At returns the items, or rows, at the indices. A negative one counts from the end.
func (v Value) At(indices any) Value { return v.Op("Gather", v.g.Scalar(Int64, indices)) }

// Column returns one column of a matrix as a vector.
func (v Value) Column(i int) Value { return v.Op("Gather", v.g.Scalar(Int64, i), With("axis", 1)) }

// Columns returns the columns [from, to) of a matrix, or as many of them as it has.
func (v Value) Columns(from, to any) Value {
	return v.Op("Slice", v.g.Dims(from), v.g.Dims(to), v.g.Ints(1))
}

// End stands for the last column's end in a call of Columns.
const End = math.MaxInt32

// Keep returns, as a vector, the items where a mask of the same shape holds.
func (v Value) Keep(mask Value) Value { return v.Reshape(-1).At(mask.Reshape(-1).Places().At(0)) }

// Places returns the indices at which v holds, with a row for each axis.
func (v Value) Places() Value { return v.OpTo(Int64, "NonZero") }

// Size returns the length of an axis, as a scalar.
func (v Value) Size(axis int) Value { return v.OpTo(Int64, "Shape").At(axis) }

// Range returns 0, 1, ... v−1.
func (v Value) Range() Value { return v.g.Scalar(Int64, 0).Op("Range", v, 1) }

// Axis inserts an axis of length one.
func (v Value) Axis(at int64) Value { return v.Op("Unsqueeze", v.g.Ints(at)) }

// Dims joins ints and scalar Values into a shape.
func (g *Graph) Dims(dims ...any) Value {
	var fixed []int64
	for _, dim := range dims {
		if size, ok := dim.(int); ok {
			fixed = append(fixed, int64(size))
		}
	}
	if len(fixed) == len(dims) {
		return g.Ints(fixed...)
	}
	var parts []Value
	for _, dim := range dims {
		parts = append(parts, g.Scalar(Int64, dim).Axis(0))
	}
	return Concat(0, parts...)
}

// Reshape gives v the shape of Dims(dims...), in which one may be −1.
func (v Value) Reshape(dims ...any) Value { return v.Op("Reshape", v.g.Dims(dims...)) }

// Fill returns a tensor of one repeated number.
func (g *Graph) Fill(t Type, x any, dims ...any) Value {
	return g.Scalar(t, x).Op("Expand", g.Dims(dims...))
}

// Concat joins values along an axis.
func Concat(axis int, values ...Value) Value {
	args := []any{With("axis", axis)}
	for _, v := range values[1:] {
		args = append(args, v)
	}
	return values[0].Op("Concat", args...)
}

// Reduce removes the last axis by its "Sum", "SumSquare", "Max" or "Min".
func (v Value) Reduce(how string) Value { return v.Op("Reduce"+how, v.g.Ints(-1), With("keepdims", 0)) }

// Count returns how many items along the last axis hold.
func (v Value) Count() Value { return v.To(Int64).Reduce("Sum") }

// Running returns the cumulative sums of a vector.
func (v Value) Running() Value { return v.To(Int64).Op("CumSum", 0) }

// Shift moves a vector's items towards its end, or with a negative count towards its start.
func (v Value) Shift(count int64, fill any) Value {
	padded := Concat(0, v.g.Fill(v.kind, fill, int(max(count, 0))), v, v.g.Fill(v.kind, fill, int(max(-count, 0))))
	from := v.g.Ints(max(-count, 0))
	return padded.Op("Slice", from, from.Add(v.Size(0)))
}

// Group reduces a vector's items into size groups, by "add" or "max", starting from zero.
func (v Value) Group(how string, groups, size Value) Value {
	return v.g.Fill(v.kind, 0, size).Op("ScatterElements", groups, v, With("reduction", how))
}

// Put returns v with its rows at the indices replaced.
func (v Value) Put(indices, rows Value) Value { return v.Op("ScatterND", indices.Axis(1), rows) }

// Top returns the k largest values of each row and their columns. Of equal values the first leads.
func (v Value) Top(k int) (values, columns Value) {
	values, columns = v.g.fresh("TopK", v.kind), v.g.fresh("TopK", Int64)
	v.g.node("TopK", []any{v, v.g.Ints(int64(k))}, values, columns)
	return values, columns
}

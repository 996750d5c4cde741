package encoder

import (
	"github.com/turnout-router/turnout/embedding/encoder/bert"
	"github.com/turnout-router/turnout/internal/kernels"
)

// An operation is a queued step of the network. It is not a closure, which would be allocated.
type operation struct {
	run    func(*worker, *operation)
	dst, x *value
	linear *Linear
	norm   *bert.Norm
	gelu   bool
}

// A worker takes the rows [lo, hi) of a pass through its operations.
type worker struct {
	pass    *pass
	lo, hi  int
	input   kernels.Rows
	scratch []float32
	_       [128]byte // keeps workers off each other's cache lines
}

// eachText calls visit for each text with tokens among the worker's rows.
// The text starts at the row first, and its tokens [from, to) are the worker's.
func (w *worker) eachText(visit func(ids []int32, first, from, to int)) {
	first := 0
	for _, t := range w.pass.texts {
		if from, to := max(w.lo-first, 0), min(w.hi-first, len(t.IDs)); from < to {
			visit(t.IDs, first, from, to)
		}
		first += len(t.IDs)
	}
}

func (w *worker) embed(op *operation) {
	w.eachText(func(ids []int32, first, from, to int) {
		for position := from; position < to; position++ {
			w.pass.embedToken(op.dst.row(first+position), ids, position, op.norm)
		}
	})
}

func (w *worker) linear(op *operation) {
	l, dst, rows := op.linear, op.dst, w.hi-w.lo
	w.input.Reset(rows, op.x.width)
	scratch := resize(&w.scratch, op.x.width)
	for i := range rows {
		w.input.SetScaled(i, op.x.row(w.lo+i), l.Smoothing, scratch)
	}
	// GELU follows each group of outputs while they are in the nearest cache.
	for first := 0; first < dst.width; first += kernels.GroupRows {
		out, last := dst.from(w.lo, first), min(first+kernels.GroupRows, dst.width)
		l.Weight.Multiply(out, dst.rowStride, dst.panelStride, &w.input, l.Bias, first, last)
		if op.gelu {
			kernels.GELU(out, rows, last-first, dst.rowStride)
		}
	}
}

func (w *worker) attend(op *operation) {
	hidden, size, qkv := op.dst.width, w.pass.params.Config.HeadSize(), op.x
	w.eachText(func(ids []int32, first, from, to int) {
		scratch := resize(&w.scratch, kernels.AttentionScratch(len(ids), size))
		for head, bias := range w.pass.biases {
			column := head * size
			h := kernels.Head{
				Q: qkv.from(first, column), K: qkv.from(first, hidden+column), V: qkv.from(first, 2*hidden+column),
				PanelStride: qkv.panelStride, Tokens: len(ids), Size: size, Bias: bias,
			}
			h.Attend(op.dst.from(first, column), op.dst.rowStride, from, to, scratch)
		}
	})
}

func (w *worker) addNorm(op *operation) {
	for i := w.lo; i < w.hi; i++ {
		kernels.AddNorm(op.dst.row(i), op.x.row(i), op.norm.Gain, op.norm.Bias, w.pass.params.Config.Epsilon)
	}
}

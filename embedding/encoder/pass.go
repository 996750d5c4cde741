package encoder

import (
	"unsafe"

	"github.com/turnout-router/turnout/embedding/encoder/bert"
	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/internal/parallel"
)

// A pass is the int8 back end of bert.Forward for one batch, whose texts are
// laid end to end with no padding. Passes are reused for their buffers.
//
// Only attention reads other tokens' rows. A pass therefore queues operations
// up to the next attention, and then each thread takes its own rows through
// them all: threads meet once a layer, and trade only keys and values.
type pass struct {
	*Encoder
	texts  []Tokens
	tokens int
	out    []float32
	// pooled is how much of each text's vector in out is filled.
	pooled int
	queue  []operation

	// The network never needs more than two values of the hidden width at once:
	// the residual stream and the branch that is added to it.
	stream, branch, expanded value
	// qkv is doubled, as one thread may fill the next while another reads the last.
	qkv     [2]value
	layer   int
	workers [parallel.MaxCrew]worker
}

// A value holds a row for each token. Column c of row i is at
// i*rowStride + c/Lanes*panelStride + c%Lanes.
type value struct {
	data                          []float32
	width, rowStride, panelStride int
}

var passes parallel.Pool[pass]

// keptTokens is the most for which a pass's buffers are kept.
const keptTokens = 512

// startPass readies a pass that adds the texts' vectors to out.
func (e *Encoder) startPass(out []float32, texts []Tokens) *pass {
	p := passes.Get()
	p.Encoder, p.texts, p.out, p.tokens, p.pooled = e, texts, out, 0, 0
	for _, t := range texts {
		p.tokens += len(t.IDs)
	}
	c := e.params.Config
	p.stream.resetRows(p.tokens, c.Hidden)
	p.branch.resetRows(p.tokens, c.Hidden)
	p.expanded.resetRows(p.tokens, c.Intermediate)
	for i := range p.qkv {
		p.qkv[i].resetPanels(p.tokens, 3*c.Hidden)
	}
	parallel.Enter()
	return p
}

func (p *pass) finish() {
	parallel.Leave()
	clear(p.queue[:cap(p.queue)])
	p.Encoder, p.texts, p.out, p.queue = nil, nil, nil, p.queue[:0]
	if p.tokens <= keptTokens {
		passes.Put(p)
	}
}

func (p *pass) Embed(n *bert.Norm) *value {
	return p.later(operation{run: (*worker).embed, dst: &p.stream, norm: n})
}

func (p *pass) Linear(x *value, l *Linear) *value {
	return p.later(operation{run: (*worker).linear, dst: &p.branch, x: x, linear: l})
}

func (p *pass) LinearGELU(x *value, l *Linear) *value {
	return p.later(operation{run: (*worker).linear, dst: &p.expanded, x: x, linear: l, gelu: true})
}

func (p *pass) Attention(x *value, l *Linear) *value {
	p.layer++
	qkv := p.later(operation{run: (*worker).linear, dst: &p.qkv[p.layer%2], x: x, linear: l})
	p.flush()
	return p.later(operation{run: (*worker).attend, dst: &p.branch, x: qkv})
}

func (p *pass) AddNorm(x, residual *value, n *bert.Norm) *value {
	return p.later(operation{run: (*worker).addNorm, dst: residual, x: x, norm: n})
}

func (p *pass) Pool(x *value) *value {
	p.flush()
	first := 0
	for i, t := range p.texts {
		pooled, count := p.out[i*p.dim()+p.pooled:][:x.width], len(t.IDs)
		if p.params.Config.Pooling == bert.CLS {
			count = 1
		}
		for row := first; row < first+count; row++ {
			kernels.Axpy(1, x.row(row), pooled)
		}
		kernels.Normalize(pooled)
		first += len(t.IDs)
	}
	p.pooled += x.width
	return nil
}

func (p *pass) later(op operation) *value {
	p.queue = append(p.queue, op)
	return op.dst
}

// flush carries out the queue.
func (p *pass) flush() {
	const leastRows = 3 // With fewer, a thread only waits for the weights.
	parallel.Share(p, p.tokens, leastRows)
	p.queue = p.queue[:0]
}

// Do implements parallel.Job.
func (p *pass) Do(member, lo, hi int) {
	w := &p.workers[member]
	w.pass, w.lo, w.hi = p, lo, hi
	for i := range p.queue {
		p.queue[i].run(w, &p.queue[i])
	}
}

// resetRows lays the value out row by row. A spare cache line after each keeps
// a column's values out of each other's cache sets.
func (v *value) resetRows(rows, width int) {
	v.width, v.rowStride, v.panelStride = width, width+kernels.Lanes, kernels.Lanes
	resize(&v.data, roomFor(rows)*v.rowStride)
	v.data = v.data[:rows*v.rowStride]
}

// resetPanels lays the value out as kernels.Head reads it.
func (v *value) resetPanels(rows, width int) {
	v.width, v.rowStride, v.panelStride = width, kernels.Lanes, rows*kernels.Lanes
	const overrun = kernels.Lanes * kernels.Lanes
	resize(&v.data, roomFor(rows)*width+overrun)
	v.data = v.data[:rows*width+overrun]
}

// roomFor rounds rows up, so that buffers are seldom replaced and fit a full batch exactly.
func roomFor(rows int) int {
	const step = batchTokens / 2
	return (rows + step - 1) / step * step
}

// from returns the data from a row and a column, which is a multiple of Lanes.
func (v *value) from(row, column int) []float32 {
	return v.data[row*v.rowStride+column/kernels.Lanes*v.panelStride:]
}

// row returns a row of a value that is laid out row by row.
func (v *value) row(i int) []float32 { return v.from(i, 0)[:v.width] }

// resize gives the buffer n values that start on a cache line, and returns it.
func resize(buffer *[]float32, n int) []float32 {
	if cap(*buffer) < n {
		const line = 64
		fresh := make([]float32, n+line/4)
		*buffer = fresh[-uintptr(unsafe.Pointer(&fresh[0]))%line/4:]
	}
	*buffer = (*buffer)[:n]
	return *buffer
}

package encoder

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/turnout-router/turnout/embedding/encoder/bert"
	"github.com/turnout-router/turnout/internal/kernels"
)

// A pass is the int8 back end of bert.Forward for one batch, whose texts are
// laid end to end with no padding. Passes are reused for their buffers.
type pass struct {
	*Encoder
	texts  []Tokens
	tokens int
	out    []float32

	// The network never needs more than two values of the hidden width at once:
	// the residual stream and the branch that is added to it.
	stream, branch, expanded value
	qkv                      []float32
	input                    kernels.Rows
	// scratch has a stretch for each member of the crew.
	scratch       []float32
	scratchLength int
	staticRow     []float32

	// The operands of the step in hand. Steps are methods that read them here,
	// since closures would be allocated anew for each.
	source *value
	layer  *Linear
	target product
}

// A value holds a row for each token.
type value struct {
	rows          []float32
	width, stride int
	// If norm is set, the rows still await AddNorm with addend. That is put off
	// until they are next read, to save a trip through the cache and the crew.
	norm   *bert.Norm
	addend *value
}

func (v *value) row(i int) []float32 { return v.rows[i*v.stride:][:v.width] }

// A product says where a linear layer's outputs go, as kernels.Matrix.Multiply takes it.
type product struct {
	dst                    []float32
	rowStride, panelStride int
	gelu                   bool
}

var passes = sync.Pool{New: func() any { return new(pass) }}

// startPass readies a pass that adds the texts' vectors to out.
func (e *Encoder) startPass(out []float32, texts []Tokens) *pass {
	p := passes.Get().(*pass)
	p.Encoder, p.texts, p.out, p.tokens = e, texts, out, 0
	longest := 0
	for _, t := range texts {
		p.tokens, longest = p.tokens+len(t.IDs), max(longest, len(t.IDs))
	}
	c := e.params.Config
	p.stream.reset(p.tokens, c.Hidden)
	p.branch.reset(p.tokens, c.Hidden)
	p.expanded.reset(p.tokens, c.Intermediate)
	p.scratchLength = max(kernels.AttentionScratch(longest, c.HeadSize()), c.Hidden, c.Intermediate)
	resize(&p.scratch, p.scratchLength*maxCrew)

	theCrew.enter()
	return p
}

func (p *pass) finish() {
	theCrew.leave()
	p.Encoder, p.texts, p.out, p.layer = nil, nil, nil, nil
	passes.Put(p)
}

func (v *value) reset(rows, width int) {
	// The spare cache line keeps a column's values out of each other's cache sets.
	v.width, v.stride, v.norm = width, width+kernels.Lanes, nil
	resize(&v.rows, rows*v.stride)
}

// resize gives the buffer n values that start on a cache line, and returns it.
func resize(buffer *[]float32, n int) []float32 {
	if cap(*buffer) < n {
		const line = 64
		fresh := slices.Grow([]float32(nil), n+n/4+line/4)
		skip := -uintptr(unsafe.Pointer(unsafe.SliceData(fresh))) % line / 4
		*buffer = fresh[skip:skip]
	}
	*buffer = (*buffer)[:n]
	return *buffer
}

func (p *pass) scratchOf(member int) []float32 {
	return p.scratch[member*p.scratchLength:][:p.scratchLength]
}

func (p *pass) Embed(n *bert.Norm) *value {
	row := 0
	for _, t := range p.texts {
		for position := range t.IDs {
			p.embedToken(p.stream.row(row), t.IDs, position, n)
			row++
		}
	}
	return &p.stream
}

func (p *pass) Linear(x *value, l *Linear) *value {
	p.project(x, l, product{dst: p.branch.rows, rowStride: p.branch.stride, panelStride: kernels.Lanes})
	return &p.branch
}

func (p *pass) LinearGELU(x *value, l *Linear) *value {
	p.project(x, l, product{dst: p.expanded.rows, rowStride: p.expanded.stride, panelStride: kernels.Lanes, gelu: true})
	return &p.expanded
}

func (p *pass) Attention(x *value, qkv *Linear) *value {
	stride := p.tokens * kernels.Lanes
	// Attention reads up to a block of tokens past the end.
	resize(&p.qkv, len(qkv.Bias)*p.tokens+kernels.Lanes*kernels.Lanes)
	p.project(x, qkv, product{dst: p.qkv, rowStride: kernels.Lanes, panelStride: stride})
	theCrew.share(p, (*pass).attendHeads, p.params.Config.Heads)
	return &p.branch
}

func (p *pass) AddNorm(x, residual *value, n *bert.Norm) *value {
	residual.norm, residual.addend = n, x
	return residual
}

func (p *pass) Pool(x *value) *value {
	first := 0
	for i, t := range p.texts {
		pooled, count := p.out[i*x.width:][:x.width], len(t.IDs)
		if p.params.Config.Pooling == bert.CLS {
			count = 1
		}
		p.settle(x, first, first+count)
		for row := first; row < first+count; row++ {
			kernels.Axpy(1, x.row(row), pooled)
		}
		kernels.Normalize(pooled)
		first += len(t.IDs)
	}
	return nil
}

// settle applies any norm that the rows [lo, hi) await. It is called once for each row.
func (p *pass) settle(v *value, lo, hi int) {
	for i := lo; i < hi && v.norm != nil; i++ {
		kernels.AddNorm(v.row(i), v.addend.row(i), v.norm.Gain, v.norm.Bias, p.params.Config.Epsilon)
	}
}

func (p *pass) project(x *value, l *Linear, target product) {
	p.source, p.layer, p.target = x, l, target
	p.input.Reset(p.tokens, x.width)
	theCrew.share(p, (*pass).quantizeRows, p.tokens)
	x.norm = nil
	theCrew.share(p, (*pass).multiplyGroups, (len(l.Bias)+kernels.GroupRows-1)/kernels.GroupRows)
}

func (p *pass) quantizeRows(member, lo, hi int) {
	p.settle(p.source, lo, hi)
	for i := lo; i < hi; i++ {
		p.input.SetScaled(i, p.source.row(i), p.layer.Smoothing, p.scratchOf(member))
	}
}

func (p *pass) multiplyGroups(_, lo, hi int) {
	l, t := p.layer, p.target
	for group := lo; group < hi; group++ {
		first := group * kernels.GroupRows
		last := min(first+kernels.GroupRows, len(l.Bias))
		dst := t.dst[first/kernels.Lanes*t.panelStride:]
		l.Weight.Multiply(dst, t.rowStride, t.panelStride, &p.input, l.Bias, first, last)
		if t.gelu {
			kernels.GELU(dst, p.tokens, last-first, t.rowStride)
		}
	}
}

func (p *pass) attendHeads(member, lo, hi int) {
	hidden, size := p.params.Config.Hidden, p.params.Config.HeadSize()
	for head := lo; head < hi; head++ {
		first := 0
		for _, t := range p.texts {
			q := p.qkv[head*size*p.tokens+first*kernels.Lanes:]
			h := kernels.Head{
				Q: q, K: q[hidden*p.tokens:], V: q[2*hidden*p.tokens:], PanelStride: p.tokens * kernels.Lanes,
				Tokens: len(t.IDs), Size: size, Bias: p.biases[head],
			}
			h.Attend(p.branch.rows[first*p.branch.stride+head*size:], p.branch.stride, p.scratchOf(member))
			first += len(t.IDs)
		}
	}
}

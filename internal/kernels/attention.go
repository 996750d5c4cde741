package kernels

import "math"

// A Head is one attention head's view of one text.
//
// Q, K and V are laid out in panels: value d of token t is at
// d/Lanes*PanelStride + t*Lanes + d%Lanes. The kernels read whole blocks of
// Lanes tokens, so that many tokens must be readable past the text's last;
// their values do not matter.
type Head struct {
	Q, K, V     []float32
	PanelStride int
	Tokens      int
	// Size is the head's width, a multiple of Lanes.
	Size int
	// Bias[len(Bias)/2+i-j] is added to the score of query i for key j.
	// It reaches Tokens+Lanes places to each side of its middle.
	Bias []float32
}

// AttentionScratch returns the length of the scratch space that Attend needs.
func AttentionScratch(tokens, size int) int { return (1 + size + padded(tokens)) * Lanes }

// Attend writes softmax(QKᵀ/√Size + bias)·V, for each token i in [from, to), to dst[i*rowStride:].
func (h *Head) Attend(dst []float32, rowStride, from, to int, scratch []float32) {
	needWhole(h.Size)
	panels, keys := h.Size/Lanes, h.Tokens
	extent := (panels-1)*h.PanelStride + (keys+Lanes)*Lanes
	q, k, v := h.Q[:extent], h.K[:extent], h.V[:extent]
	dst, scratch = dst[:(keys-1)*rowStride+h.Size], scratch[:AttentionScratch(keys, h.Size)]
	bias := h.Bias[len(h.Bias)/2-keys-Lanes:][:2*(keys+Lanes)]
	scale := float32(1 / math.Sqrt(float64(h.Size)))
	for i := from; i < min(to, keys); i += Lanes {
		attend(dst[i*rowStride:], rowStride, q[i*Lanes:], k, v, panels, h.PanelStride, min(Lanes, to-i, keys-i), keys,
			bias[Lanes+1+i:], scale, scratch)
	}
}

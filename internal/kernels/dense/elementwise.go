package dense

import (
	"math"

	"github.com/turnout-router/turnout/internal/kernels"
)

// AddProduct adds a[i]·b[i] to every sum[i].
func AddProduct(sum, a, b []float32) {
	a, b = a[:len(sum)], b[:len(sum)]
	n := len(sum) - len(sum)%kernels.Lanes
	if n > 0 {
		active.addProduct(sum[:n], a, b)
	}
	addProductPortable(sum[n:], a[n:], b[n:])
}

func addProductPortable(sum, a, b []float32) {
	for i := range sum {
		sum[i] += a[i] * b[i]
	}
}

// An AdamW holds the constants of one step of that optimiser, in the order of adamWPortable's names for them.
type AdamW struct{ constants [7]float32 }

// NewAdamW returns the given step, counted from 1, with PyTorch's default betas and epsilon.
func NewAdamW(step int, rate, decay float64) AdamW {
	const beta1, beta2, epsilon = 0.9, 0.999, 1e-8
	meanBias, rootBias := 1-math.Pow(beta1, float64(step)), math.Sqrt(1-math.Pow(beta2, float64(step)))
	return AdamW{[...]float32{
		beta1, 1 - beta1, beta2, 1 - beta2,
		float32(epsilon * rootBias), float32(1 - rate*decay), float32(rate * rootBias / meanBias),
	}}
}

// Update moves weights against their gradient, and updates the gradient's running mean and mean square.
func (a *AdamW) Update(weights, gradient, mean, square []float32) {
	gradient, mean, square = gradient[:len(weights)], mean[:len(weights)], square[:len(weights)]
	n := len(weights) - len(weights)%kernels.Lanes
	if n > 0 {
		active.adamW(&a.constants, weights[:n], gradient, mean, square)
	}
	adamWPortable(&a.constants, weights[n:], gradient[n:], mean[n:], square[n:])
}

func adamWPortable(c *[7]float32, weights, gradient, mean, square []float32) {
	keepMean, takeMean, keepSquare, takeSquare, epsilon, keepWeight, rate := c[0], c[1], c[2], c[3], c[4], c[5], c[6]
	for i, w := range weights {
		g := gradient[i]
		mean[i] = keepMean*mean[i] + takeMean*g
		square[i] = keepSquare*square[i] + takeSquare*(g*g)
		weights[i] = keepWeight*w - rate*(mean[i]/(float32(math.Sqrt(float64(square[i])))+epsilon))
	}
}

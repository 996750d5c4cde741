// Package bert describes the encoder's network once, over a small back-end
// interface, and reads its float32 weights. The int8 runtime, the gradient tape
// and the ONNX writer are back ends of it.
package bert

// A Backend carries out the network's steps on a batch of texts that it holds.
// T is its handle on a value with one row for each token, L its linear layer.
type Backend[T, L any] interface {
	// Embed returns the layer norm of each token's vector plus its position's.
	Embed(n *Norm) T
	// Linear returns x·Wᵀ + bias.
	Linear(x T, l L) T
	// LinearGELU returns the GELU, in its erf form, of Linear(x, l).
	LinearGELU(x T, l L) T
	// Attention projects x with qkv, whose outputs are the queries, then the
	// keys, then the values, and returns the heads' outputs side by side. A
	// token attends to its own text, with Config.Bucket's biases if there are any.
	Attention(x T, qkv L) T
	// AddNorm returns the layer norm of x + residual.
	AddNorm(x, residual T, n *Norm) T
	// Pool returns one unit vector for each text, as Config.Pooling says.
	Pool(x T) T
}

// Forward runs the network, and returns the pooled output of the last layer.
func Forward[T, L any](b Backend[T, L], net *Network[L]) T {
	return b.Pool(through(b, b.Embed(net.EmbeddingNorm), net.Layers))
}

// ForwardWithMiddle also pools the output of the first half of the layers.
func ForwardWithMiddle[T, L any](b Backend[T, L], net *Network[L]) (middle, last T) {
	half := len(net.Layers) / 2
	x := through(b, b.Embed(net.EmbeddingNorm), net.Layers[:half])
	middle = b.Pool(x)
	return middle, b.Pool(through(b, x, net.Layers[half:]))
}

func through[T, L any](b Backend[T, L], x T, layers []Layer[L]) T {
	for _, layer := range layers {
		attended := b.Linear(b.Attention(x, layer.QKV), layer.AttentionOut)
		x = b.AddNorm(attended, x, layer.AttentionNorm)
		fed := b.Linear(b.LinearGELU(x, layer.Up), layer.Down)
		x = b.AddNorm(fed, x, layer.OutputNorm)
	}
	return x
}

// A Network holds every parameter but the token table. L is its linear layer.
type Network[L any] struct {
	// Positions is [MaxTokens × Hidden]. Row i is added to a text's token i;
	// it includes the model's position offset and its first token type.
	Positions []float32
	// RelativeBias is [Buckets × Heads], shared by all layers.
	RelativeBias  []float32
	EmbeddingNorm *Norm
	Layers        []Layer[L]
}

// A Layer is one transformer block.
type Layer[L any] struct {
	QKV, AttentionOut L
	AttentionNorm     *Norm
	Up, Down          L
	OutputNorm        *Norm
}

// A Norm holds the parameters of a layer norm.
type Norm struct{ Gain, Bias []float32 }

// A Linear is a linear layer in float32. Weight is [Out × In], row-major.
type Linear struct {
	Out, In      int
	Weight, Bias []float32
}

// Weights is a whole model in float32.
type Weights struct {
	Config Config
	// Tokens is [Vocabulary × Hidden].
	Tokens []float32
	Network[*Linear]
}

package bert

import (
	"math"
	"testing"

	"github.com/nlpodyssey/safetensors"
)

// The distances are where MPNetEncoder.relative_position_bucket of transformers moves to the next bucket.
func TestBucket(t *testing.T) {
	c := Config{Buckets: mpnetBuckets}
	starts := []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 23, 32, 46, 64, 91, 600}
	for bucket, start := range starts[:16] {
		for distance := start; distance < starts[bucket+1]; distance++ {
			if c.Bucket(-distance) != bucket || distance > 0 && c.Bucket(distance) != 16+bucket {
				t.Fatalf("distance %d has the buckets %d and %d", distance, c.Bucket(-distance), c.Bucket(distance))
			}
		}
	}
}

func TestFloat16(t *testing.T) {
	convert := widen[safetensors.F16]
	for bits, want := range map[uint16]float32{0: 0, 0x3c00: 1, 0xc100: -2.5, 0x7bff: 65504, 1: 0x1p-24} {
		if got := convert(bits); got != want {
			t.Errorf("%#x is %g, want %g", bits, got, want)
		}
	}
	if !math.IsNaN(float64(convert(0x7c00))) {
		t.Error("infinity passes for a number")
	}
}

func FuzzParseConfig(f *testing.F) {
	f.Add([]byte(`{"model_type": "mpnet", "vocab_size": 9, "hidden_size": 64, "intermediate_size": 16,
		"num_attention_heads": 2, "num_hidden_layers": 1, "max_position_embeddings": 8}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if c, err := ParseConfig(data); err == nil && (c.HeadSize()*c.Heads != c.Hidden || c.MaxTokens < 1) {
			t.Errorf("accepted %+v", c)
		}
	})
}

package ngram_test

import (
	"testing"

	"github.com/turnout-router/turnout/embedding/embeddingtest"
	"github.com/turnout-router/turnout/embedding/ngram"
)

func TestConformance(t *testing.T) { embeddingtest.Run(t, ngram.Embedder{}) }

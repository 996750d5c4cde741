package cache

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/turnout-router/turnout/embedding"
)

// Texts are embedded and saved a chunk at a time, which bounds what an interrupted
// run loses. A service's chunk is smaller because its work is slow or paid for.
const (
	localChunk  = 512
	remoteChunk = 200
)

type cached struct {
	embedding.Embedder
	cache *Cache

	mu    sync.Mutex
	space *key // nil until the first call
}

func (c *cached) Embed(ctx context.Context, texts []string) ([]embedding.Vector, error) {
	if err := ctx.Err(); err != nil || len(texts) == 0 {
		return nil, err
	}
	space, err := c.keySpace(ctx)
	if err != nil {
		return nil, err
	}
	var distinct []string
	var keys []key
	places := make(map[string]int, len(texts))
	for _, text := range texts {
		if _, seen := places[text]; !seen {
			places[text] = len(distinct)
			distinct, keys = append(distinct, text), append(keys, space.child(text))
		}
	}
	found := c.cache.load(keys, c.Identity().Dim)
	if err := c.fill(ctx, distinct, keys, found); err != nil {
		return nil, err
	}
	vectors, taken := make([]embedding.Vector, len(texts)), make([]bool, len(found))
	for i, text := range texts {
		place := places[text]
		if vectors[i] = found[place]; taken[place] {
			vectors[i].Values = slices.Clone(vectors[i].Values)
		}
		taken[place] = true
	}
	return vectors, nil
}

// fill embeds the texts whose vector is absent, saving one chunk while it embeds the next.
func (c *cached) fill(ctx context.Context, texts []string, keys []key, vectors []embedding.Vector) error {
	var absent []int
	for i, vector := range vectors {
		if vector.Values == nil {
			absent = append(absent, i)
		}
	}
	size := localChunk
	if c.Identity().Remote() {
		size = remoteChunk
	}
	var saving sync.WaitGroup
	defer saving.Wait()
	for chunk := range slices.Chunk(absent, size) {
		fresh, err := c.embedUncached(ctx, pick(texts, chunk))
		if err != nil {
			return err
		}
		for i, place := range chunk {
			vectors[place] = fresh[i]
		}
		saving.Wait()
		saving.Go(func() { c.cache.save(pick(keys, chunk), fresh) })
	}
	return nil
}

func (c *cached) embedUncached(ctx context.Context, texts []string) ([]embedding.Vector, error) {
	vectors, err := c.Embedder.Embed(ctx, texts)
	if err == nil && len(vectors) != len(texts) {
		err = fmt.Errorf("%s gave %d vectors for %d texts", c.Identity(), len(vectors), len(texts))
	}
	return vectors, err
}

func pick[T any](values []T, places []int) []T {
	picked := make([]T, len(places))
	for i, place := range places {
		picked[i] = values[place]
	}
	return picked
}

const (
	probeText = "Which model is answering under this name today?"
	// sameModelCosine leaves room for a service's rounding but not for other weights.
	sameModelCosine = 0.9999
)

// keySpace returns the key that this embedder's texts hang under. With no digest a name
// proves nothing, since two servers can give it to different models: each model seen
// under the name gets a space of its own, recognised by its vector for probeText.
func (c *cached) keySpace(ctx context.Context) (key, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.space != nil {
		return *c.space, nil
	}
	id := c.Identity()
	space := identityKey(id)
	if id.Remote() && id.Digest == "" {
		probe, err := c.embedUncached(ctx, []string{probeText})
		if err != nil {
			return key{}, err
		}
		space = c.claimSpace(space, probe[0])
	}
	c.space = &space
	return space, nil
}

// claimSpace finds the stored probe that equals this one, or stores it in the first free
// place. The space comes from the stored probe's own values, so a lost or overwritten
// probe never hands one model's vectors to another.
func (c *cached) claimSpace(name key, probe embedding.Vector) key {
	for n := 0; ; n++ {
		place := []key{name.child(strconv.Itoa(n))}
		stored := c.cache.load(place, len(probe.Values))[0]
		if stored.Values == nil {
			stored = probe
			c.cache.save(place, []embedding.Vector{probe})
		} else if cosine(stored.Values, probe.Values) < sameModelCosine {
			continue
		}
		return name.child(string(appendRecord(nil, name, stored)))
	}
}

func cosine(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}

package guard

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
)

// ErrSpendLimit is returned in place of a call that could pass the cap.
var ErrSpendLimit = errors.New("spend limit reached")

// A Budget caps what the Chats that share it spend together. A nil Budget has no cap.
type Budget struct {
	maxSpend float64

	mu    sync.Mutex
	spent float64
	// doubt is what calls that got no answer may have cost.
	doubt float64
	held  float64
	holds int
	// settled is closed, and replaced, whenever a hold ends.
	settled chan struct{}
}

// NewBudget returns a cap in US dollars. A cap of 0 allows only free calls.
func NewBudget(maxSpend float64) *Budget {
	return &Budget{maxSpend: maxSpend, settled: make(chan struct{})}
}

// Spent returns what all calls are known to have cost, in US dollars.
func (b *Budget) Spent() float64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.spent
}

// reserve holds the amount that quote names, once quote finds that it fits in
// what is left. Other holds are mostly returned, so it waits for them before it refuses.
func (b *Budget) reserve(ctx context.Context, quote func(left float64) (amount float64, fits bool)) error {
	if b == nil {
		quote(math.Inf(1))
		return nil
	}
	for {
		b.mu.Lock()
		// The bound keeps sums exact enough under an infinite cap.
		amount, fits := quote(min(b.maxSpend, 1e6) - b.spent - b.doubt - b.held)
		holds, spent, settled := b.holds, b.spent, b.settled
		if fits {
			b.held += amount
			b.holds++
		}
		b.mu.Unlock()
		switch {
		case fits:
			return nil
		case holds == 0:
			return fmt.Errorf("%w: $%.4g of $%g is spent and the next call might pass it; raise --max-spend to go on", ErrSpendLimit, spent, b.maxSpend)
		}
		select {
		case <-settled:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (b *Budget) settle(held, cost, doubt float64) {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.spent += cost
	b.doubt += doubt
	b.held -= held
	if b.holds--; b.holds == 0 {
		b.held = 0 // drops rounding errors
	}
	close(b.settled)
	b.settled = make(chan struct{})
}

package service

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	// Timeout is the default deadline of a call with its retries. It lets a cold model load and answer on a CPU.
	Timeout = 3 * time.Minute
	// Tries is how often a call is made, by default, while its faults are transient.
	Tries = 4
)

// Retry calls op until it succeeds, fails for good, has had its tries or runs
// past the timeout. It waits as long as the service asks, and gives up at once
// if that is past the deadline. A timeout's error is context.DeadlineExceeded.
func Retry(ctx context.Context, timeout time.Duration, tries int, op func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	deadline, _ := limited.Deadline()
	waits := backoff.ExponentialBackOff{InitialInterval: time.Second / 2, RandomizationFactor: 0.3, Multiplier: 2, MaxInterval: time.Minute / 2}
	for try := 1; ; try++ {
		err := op(limited)
		if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
			return fmt.Errorf("no reply in %v: %w", timeout, err)
		}
		fault := Details(err)
		if fault.Kind != Transient || try >= tries {
			return err
		}
		wait := fault.Wait
		if wait == 0 {
			wait = waits.NextBackOff()
		}
		if wait >= time.Until(deadline) {
			return fmt.Errorf("%w; try again in %v", err, wait.Round(time.Second))
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

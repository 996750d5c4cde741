package guard

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/turnout-router/turnout/internal/service"
	"github.com/turnout-router/turnout/llm"
)

// ErrCircuitOpen is returned in place of a call to a service that keeps failing.
var ErrCircuitOpen = errors.New("calls are paused because the service keeps failing")

// failuresToOpen is how many calls in a row must fail.
const failuresToOpen = 5

// A breaker stops calls for a while after failures, and then lets one trial through.
type breaker struct {
	cooldown time.Duration

	mu       sync.Mutex
	failures int
	// cause is the failure that opened the circuit, or nil while it is closed.
	cause   error
	until   time.Time
	onTrial bool
}

func (b *breaker) admit() (trial bool, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.cause == nil {
		return false, nil
	}
	if b.onTrial || time.Now().Before(b.until) {
		return false, fmt.Errorf("%w: %s", ErrCircuitOpen, b.cause.Error())
	}
	b.onTrial = true
	return true, nil
}

// report takes the end of an admitted call. One that is not telling only gives up its trial.
func (b *breaker) report(err error, trial, telling bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if trial {
		b.onTrial = false
	}
	fault := service.Details(err)
	switch {
	case !telling:
	case err == nil, fault.Kind == service.Refused, fault.Kind == service.TooLong,
		errors.Is(err, llm.ErrNoTools), errors.Is(err, llm.ErrUnfinished), errors.Is(err, llm.ErrThinking):
		// The service is up. A call from before the circuit opened does not close it.
		if b.failures = 0; trial {
			b.cause = nil
		}
	default:
		b.failures++
		hopeless := fault.Kind == service.QuotaSpent || fault.Kind == service.Unauthorized
		switch {
		case trial || hopeless || b.failures >= failuresToOpen:
			b.open(err, max(b.cooldown, fault.Wait))
		case fault.Wait > b.cooldown:
			b.open(err, fault.Wait)
		}
	}
}

func (b *breaker) open(cause error, wait time.Duration) {
	b.cause = cause
	if until := time.Now().Add(wait); until.After(b.until) {
		b.until = until
	}
}

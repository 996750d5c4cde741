package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/turnout-router/turnout/benchmark"
	"github.com/turnout-router/turnout/internal/display"
	"github.com/turnout-router/turnout/llm"
	"github.com/turnout-router/turnout/llm/replay"
	"github.com/turnout-router/turnout/reports"
)

// assumedPrice stands in for --price. It is that of a small hosted model.
var assumedPrice = llm.Price{Input: 0.15, Output: 0.60}

func (b *bench) checkLLMFlags() error {
	price, priced, err := b.services.price()
	if b.settings.Price, b.settings.PriceAssumed = price, !priced; !priced {
		b.settings.Price = assumedPrice
	}
	for _, prompt := range b.prompts {
		if kind := benchmark.Kind(prompt); slices.Contains(benchmark.Prompts, kind) {
			b.settings.Prompts = append(b.settings.Prompts, kind)
		} else if prompt != "none" {
			return usageErrorf("unknown prompt %q: choose from plain, shortlist and tools, or none", prompt)
		}
	}
	return err
}

// openLLMs puts the recording outside the guard, so that a replayed call counts against no limit.
func (b *bench) openLLMs(ctx context.Context) error {
	var recording *replay.Recording
	for _, name := range b.llms {
		chat, err := b.services.chat(ctx, name)
		if err == nil && recording == nil {
			recording, err = b.openRecording()
		}
		if err != nil {
			return err
		}
		b.settings.LLMs = append(b.settings.LLMs, replay.New(chat, recording))
	}
	b.settings.Concurrency, b.settings.Announce = b.services.options.Concurrency, b.announce
	return nil
}

func (b *bench) openRecording() (*replay.Recording, error) {
	if b.recording == "" {
		dir, err := cacheDir()
		if err != nil {
			return nil, fmt.Errorf("no folder for the LLM's replies (%w): name a file with --recording", err)
		}
		b.recording = filepath.Join(dir, "replies.jsonl")
	}
	recording, err := replay.Open(b.recording)
	if err == nil {
		b.cleanups = append(b.cleanups, recording.Close)
	}
	return recording, err
}

func (b *bench) announce(p benchmark.Plan) {
	rate := "at --price"
	if b.settings.PriceAssumed {
		rate = fmt.Sprintf("at an assumed --price %.2f,%.2f", assumedPrice.Input, assumedPrice.Output)
	}
	b.say("%s: %s to make, about %s and %s %s; %s already in %s", p.LLM, display.Count(p.Usage.Calls, "call"),
		display.Count(p.Usage.InputTokens+p.Usage.OutputTokens, "token"), reports.Dollars(p.Cost), rate, display.Number(p.Recorded), b.recording)
}

// measure runs the benchmark, and explains the wait after an interrupt.
func (b *bench) measure(ctx context.Context, s benchmark.Settings) (*benchmark.Result, error) {
	// Ctrl-C also ends a `tee` that reads the messages, and that must not cost the replies.
	closedPipe := make(chan os.Signal, 1)
	signal.Notify(closedPipe, syscall.SIGPIPE)
	defer signal.Stop(closedPipe)
	said := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(said)
		if len(s.LLMs) > 0 {
			b.say("Waiting up to %v for replies on their way; interrupt again to quit now", benchmark.Grace)
		}
	})
	result, err := benchmark.Run(ctx, s)
	if !stop() {
		<-said
	}
	return result, err
}

// llmFailure reports a run that a fault left unfinished. A spending cap is no fault, unless it leaves the gate blind.
func llmFailure(result *benchmark.Result) error {
	for _, m := range result.Routers {
		switch {
		case m.Stop == benchmark.ServiceDown:
			return fmt.Errorf("%s kept failing, so the report is partial: run the same command again to resume", m.LLM)
		case m.Stop == benchmark.NoRecording:
			return fmt.Errorf("%w: make room on the disk, or name a writable file with --recording", replay.ErrCannotRecord)
		case m.Stop == benchmark.SpendLimit && m.Kind == benchmark.Ladder && result.Gate != nil:
			return fmt.Errorf("--max-spend stopped the ladder with %s, so the gate could not judge it in full: raise the cap", m.LLM)
		}
	}
	for _, calls := range result.Calls {
		if calls.Failed > 0 && calls.Failed == calls.Made+calls.Replayed {
			return fmt.Errorf("every call failed, the last with: %s", calls.LastError)
		}
	}
	return nil
}

package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/turnout-router/turnout/internal/display"
)

// progress shows one bar at a time, and only on a terminal.
type progress struct {
	out io.Writer

	mu    sync.Mutex
	stage string
	bars  *mpb.Progress
	bar   *mpb.Bar
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// show moves the bar of a stage, which replaces the bar of the stage before.
func (p *progress) show(stage string, done, total int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if stage != p.stage {
		p.remove()
		if p.stage = stage; isTerminal(p.out) {
			p.bars = mpb.New(mpb.WithOutput(p.out), mpb.WithWidth(30))
			p.bar = p.bars.AddBar(0, mpb.PrependDecorators(decor.Name(stage+" ")), mpb.AppendDecorators(decor.Any(timing(time.Now(), done))))
		}
	}
	if p.bar != nil {
		p.bar.SetTotal(int64(total), false)
		p.bar.SetCurrent(int64(done))
	}
}

// timing shows the time left once there is a rate to go by, and until then the time spent.
func timing(start time.Time, doneAtStart int) decor.DecorFunc {
	return func(s decor.Statistics) string {
		spent, gained := time.Since(start), s.Current-int64(doneAtStart)
		if s.Total <= 0 && s.Current > 0 {
			return display.Count(int(s.Current), "row")
		}
		if gained <= 0 {
			return spent.Round(time.Second).String()
		}
		left := time.Duration(float64(spent) * float64(s.Total-s.Current) / float64(gained))
		return fmt.Sprintf("%d%%, %s left", 100*s.Current/s.Total, left.Round(time.Second))
	}
}

// clear removes the bar, so that results can be printed.
func (p *progress) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.remove()
}

func (p *progress) say(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.remove()
	fmt.Fprintln(p.out, line)
}

func (p *progress) remove() {
	if p.bar != nil {
		p.bar.Abort(true)
		p.bars.Wait()
	}
	p.stage, p.bar = "", nil
}

//go:build unix

package cli

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"
)

const fortyCalls = benchAsk + "--prompts plain,shortlist "

// benchUntil runs a command, and does something to it while its seventh call is with the LLM.
func benchUntil(t *testing.T, cmd *exec.Cmd, fault func()) {
	t.Helper()
	started := make(chan struct{})
	benchServer(t, func(call int) (int, any) {
		if <-started; call == 7 {
			fault()
			time.Sleep(200 * time.Millisecond)
		}
		return benchHealthy, nil
	})
	faultCheck(t, cmd.Start())
	close(started)
	_ = cmd.Wait()
}

func TestAKilledBenchPaysAgainOnlyForTheCallInHand(t *testing.T) {
	command := benchModel(t) + fortyCalls
	cmd := process(t, command)
	if benchUntil(t, cmd, func() { _ = cmd.Process.Kill() }); signalOf(cmd) != syscall.SIGKILL {
		t.Error(cmd.ProcessState)
	}
	benchCalls(t, benchResult(t, 0, command), 34, 0, 6)
}

// In `turnout bench 2>&1 | tee log`, Ctrl-C ends tee too.
func TestCtrlCInAPipelineLosesNoReply(t *testing.T) {
	command := benchModel(t) + fortyCalls
	reader, writer, err := os.Pipe()
	faultCheck(t, err)
	defer writer.Close()
	cmd := process(t, command)
	cmd.Stderr = writer
	benchUntil(t, cmd, func() {
		reader.Close()
		_ = cmd.Process.Signal(os.Interrupt)
	})
	benchCalls(t, benchResult(t, 0, command), 33, 0, 7)
}

func TestAClosedPipeCostsNoReport(t *testing.T) {
	cmd := process(t, benchModel(t)+fortyCalls+"--report a.json --report b.md")
	reader, writer, err := os.Pipe()
	faultCheck(t, err)
	defer writer.Close()
	cmd.Stdout, cmd.Stderr = writer, writer
	benchUntil(t, cmd, func() { reader.Close() })
	if len(contents(t, "a.json")) == 0 || len(contents(t, "b.md")) == 0 || benchRecorded() != 40 {
		t.Errorf("%v, with %d replies recorded", cmd.ProcessState, benchRecorded())
	}
}

func TestBenchesAtOnceShareARecording(t *testing.T) {
	command := benchModel(t) + fortyCalls
	calls := benchServer(t, func(int) (int, any) { return benchHealthy, nil })
	if together(t, command); benchRecorded() != int(calls.Load()) {
		t.Errorf("%d calls, %d recorded", calls.Load(), benchRecorded())
	}
	benchCalls(t, benchResult(t, 0, command), 0, 0, 40)
}

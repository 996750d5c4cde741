package rules

import (
	"regexp/syntax"
	"unicode/utf8"
)

// A machine runs a compiled pattern in time linear in the text. Package regexp
// would do, but that its word edges are ASCII and cannot be replaced.
type machine struct {
	waiting []uint32 // the steps that want the next character
	moved   []uint32 // the steps that follow those which took it
	visited []uint64 // for each step, the turn in which it was last reached
	turn    uint64
}

// run reports whether the pattern matches anywhere in the text.
func (m *machine) run(p *pattern, text []byte) bool {
	if len(m.visited) < len(p.program.Inst) {
		m.visited = make([]uint64, len(p.program.Inst))
	}
	m.moved = m.moved[:0]
	before := rune(-1)
	for i := 0; ; {
		for len(m.moved) == 0 && i < len(text) && text[i] < utf8.RuneSelf && !p.opens[text[i]] {
			before = rune(text[i])
			i++
		}
		r, size := utf8.DecodeRune(text[i:])
		if size == 0 {
			r = -1
		}
		m.moved = append(m.moved, uint32(p.program.Start))
		if m.advance(p.program, func(op syntax.EmptyOp) bool { return holdsBetween(op, before, r) }) {
			return true
		}
		if size == 0 {
			return false
		}
		for _, step := range m.waiting {
			if inst := &p.program.Inst[step]; inst.MatchRune(r) {
				m.moved = append(m.moved, inst.Out)
			}
		}
		before = r
		i += size
	}
}

// advance follows every moved step to those that want a character, and reports
// whether one reached the end of the pattern.
func (m *machine) advance(program *syntax.Prog, holds func(syntax.EmptyOp) bool) (matched bool) {
	m.turn++
	m.waiting = m.waiting[:0]
	for len(m.moved) > 0 {
		step := m.moved[len(m.moved)-1]
		m.moved = m.moved[:len(m.moved)-1]
		if m.visited[step] == m.turn {
			continue
		}
		m.visited[step] = m.turn
		switch inst := &program.Inst[step]; inst.Op {
		case syntax.InstMatch:
			matched = true
		case syntax.InstFail:
		case syntax.InstAlt, syntax.InstAltMatch:
			m.moved = append(m.moved, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			m.moved = append(m.moved, inst.Out)
		case syntax.InstEmptyWidth:
			if holds(syntax.EmptyOp(inst.Arg)) {
				m.moved = append(m.moved, inst.Out)
			}
		default:
			m.waiting = append(m.waiting, step)
		}
	}
	return matched
}

// openers tells for each ASCII character whether a match could begin at it.
func (m *machine) openers(program *syntax.Prog) (opens [utf8.RuneSelf]bool) {
	m.moved = append(m.moved[:0], uint32(program.Start))
	takesNothing := m.advance(program, func(syntax.EmptyOp) bool { return true })
	for r := range opens {
		opens[r] = takesNothing
		for _, step := range m.waiting {
			opens[r] = opens[r] || program.Inst[step].MatchRune(rune(r))
		}
	}
	return opens
}

func holdsBetween(op syntax.EmptyOp, before, after rune) bool {
	switch op {
	case syntax.EmptyWordBoundary:
		return isWordEdge(before, after)
	case syntax.EmptyNoWordBoundary:
		return !isWordEdge(before, after)
	}
	return syntax.EmptyOpContext(before, after)&op == op
}

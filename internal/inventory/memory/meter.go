package memory

import "github.com/google/cel-go/interpreter"

// Meter watches work that allocates bit by bit: an expression, the parsing of YAML, or a growing list. The work
// reports roughly what it is about to take, and after each MiB of that the meter checks the process against the ceiling.
//
// CEL's own cost limit can't do this, because it counts a call such as body.reverse() only after the copy has been made.
// The zero Meter has no limit.
type Meter struct {
	Ceiling Ceiling

	// running is true between Start and Stop, except during a Pause.
	running bool
	// bytes and elements are what has been reported since Start. The next check is due at checkAt bytes.
	bytes, elements, checkAt int64
	err                      error
}

// Start counts anew, for one evaluation or one page.
func (m *Meter) Start() { *m = Meter{Ceiling: m.Ceiling, running: true} }

// Stop returns an error if the memory ran out since Start.
func (m *Meter) Stop() error {
	m.running = false
	return m.err
}

// Pause makes Charge count nothing until resume is called. It is for work that keeps nothing of what it reads.
func (m *Meter) Pause() (resume func()) {
	was := m.running
	m.running = false
	return func() { m.running = was }
}

// Require fails unless there is room for one allocation of that size.
func (m *Meter) Require(bytes int64) error {
	if bytes <= m.Ceiling.allowance() {
		return nil
	}
	return m.Ceiling.Require(bytes)
}

// Add notes memory that is about to be taken, and reports whether there is room for it.
func (m *Meter) Add(bytes int) bool {
	const checkEvery = 1 << 20
	// A list that outgrows its array allocates a larger one in one step, so room is kept for that.
	const growthPerElement = 20
	m.bytes += int64(bytes)
	if m.err == nil && m.bytes > max(m.checkAt, m.Ceiling.allowance()) {
		m.err = m.Ceiling.Require(int64(bytes) + growthPerElement*m.elements)
		m.checkAt = m.bytes + checkEvery
	}
	return m.err == nil
}

// Charge is Add for code that CEL calls. If there is no room it ends the evaluation as CEL's cost limit does,
// by a panic that Eval recovers. An error value would not do, since some of CEL's functions ignore those.
func (m *Meter) Charge(bytes int) {
	if m.running && !m.Add(bytes) {
		panic(interpreter.EvalCancelledError{Cause: interpreter.CostLimitExceeded, Message: m.err.Error()})
	}
}

// ChargeElement is Charge for an element that the expression may be copying into a list.
func (m *Meter) ChargeElement(bytes int) {
	if m.running {
		m.elements++
	}
	m.Charge(bytes)
}

package env

import (
	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/wait"
)

// A Page is a runtime's way to its page: events, answers to calls, and questions.
type Page struct {
	waits  *wait.Set
	nextID func() uint64
	// events holds those of the present step.
	events []page.Event
	// questions holds what waits for an answer, and cancellable the calls that the page may cancel.
	questions   map[uint64]func(*page.Answer)
	cancellable map[uint64]*wait.Waiter
}

func newPage(waits *wait.Set, nextID func() uint64) *Page {
	return &Page{waits: waits, nextID: nextID, questions: map[uint64]func(*page.Answer){}, cancellable: map[uint64]*wait.Waiter{}}
}

// Emit sends an event when the step ends.
func (p *Page) Emit(event page.Event) { p.events = append(p.events, event) }

// HasEvents reports whether the present step has any.
func (p *Page) HasEvents() bool { return len(p.events) > 0 }

// TakeEvents ends a step, and returns its events.
func (p *Page) TakeEvents() []page.Event {
	events := p.events
	p.events = nil
	return events
}

// Call returns a waiter for one of the page's calls. Settling it sends the page its [page.Done].
func (p *Page) Call(id uint64) *wait.Waiter {
	return p.waits.New(func(err error) { p.Done(id, nil, err) })
}

// Done answers a call at once.
func (p *Page) Done(id uint64, rows []byte, err error) {
	p.Emit(&page.Done{ID: id, Rows: rows, Error: fault.From(err)})
}

// Refuse fails a command, if it is one that the page expects an answer to.
func (p *Page) Refuse(command page.Command, err error) {
	switch c := command.(type) {
	case page.Caller:
		p.Call(c.AsCall().ID).Settle(err)
	case page.Subscriber:
		p.Emit(&page.Result{ID: c.AsSubscription().ID, Error: fault.From(err)})
	}
}

// Cancellable returns a waiter that also ends when the page cancels its id.
func (p *Page) Cancellable(id uint64, done func(error)) *wait.Waiter {
	waiter := p.waits.New(func(err error) {
		delete(p.cancellable, id)
		done(err)
	})
	p.cancellable[id] = waiter
	return waiter
}

// OnCancel takes the page's command.
func (p *Page) OnCancel(c *page.Cancel) {
	p.cancellable[c.ID].Settle(fault.New(fault.Aborted, "the call was cancelled"))
}

// Ask gives a question its id, and sends it.
func (p *Page) Ask(question page.Asker, answered func(*page.Answer)) (cancel func()) {
	id := p.nextID()
	question.AsQuestion().ID = id
	p.questions[id] = answered
	p.Emit(question)
	return func() {
		if _, isOpen := p.questions[id]; isOpen {
			delete(p.questions, id)
			p.Emit(&page.CancelQuestion{ID: id})
		}
	}
}

// OnAnswer takes the page's command.
func (p *Page) OnAnswer(answer *page.Answer) {
	if answered := p.questions[answer.ID]; answered != nil {
		delete(p.questions, answer.ID)
		answered(answer)
	}
}

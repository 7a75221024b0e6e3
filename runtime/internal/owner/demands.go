package owner

import (
	"slices"

	"github.com/tabstep/tabstep/coordinator"
	"github.com/tabstep/tabstep/hydration"
	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wait"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/collection"
	"github.com/tabstep/tabstep/runtime/internal/env"
)

// A demandServer holds an owner's work on the demands of all tabs, its own among them.
type demandServer struct {
	env        *env.Env
	collection *collection.Collection
	jobs       []*demandJob
}

func (s *demandServer) find(id wire.DemandID) *demandJob {
	for _, job := range s.jobs {
		if job.id == id {
			return job
		}
	}
	return nil
}

func (s *demandServer) serve(run *source.Run, m *wire.Demand) {
	if s.find(m.DemandID) != nil {
		return
	}
	q, err := query.Decode(s.collection.Declaration, m.Query)
	job := &demandJob{env: s.env, collection: s.collection, server: s, run: run, id: m.DemandID, query: q}
	if err != nil {
		job.answer(wire.Position{}, err)
		return
	}
	// Tabs that show the same list ask for it at the same moment. One subset does for all.
	var alike []*demandJob
	for _, other := range s.jobs {
		if other.query.Filter.Equal(q.Filter) && slices.Equal(other.query.Order, q.Order) {
			alike = append(alike, other)
		}
	}
	s.jobs = append(s.jobs, job)
	job.startAfter(alike)
}

func (s *demandServer) cancel(id wire.DemandID) {
	if job := s.find(id); job != nil {
		job.end()
	}
}

func (s *demandServer) endAll() {
	for len(s.jobs) > 0 {
		s.jobs[len(s.jobs)-1].end()
	}
}

func (s *demandServer) remove(job *demandJob) {
	s.jobs = slices.DeleteFunc(s.jobs, func(other *demandJob) bool { return other == job })
}

// noteRow shows a row that the source is committing to the plans whose subsets it is fetching.
func (s *demandServer) noteRow(row table.Row) {
	for _, job := range s.jobs {
		if job.cancelSubset != nil {
			job.plan.NoteRow(row)
		}
	}
}

// A demandJob is the work on one demand: it reads what is stored, asks the source for the rest,
// and records the coverage gained.
type demandJob struct {
	env        *env.Env
	collection *collection.Collection
	server     *demandServer
	run        *source.Run
	id         wire.DemandID
	query      query.Query
	plan       *query.Plan

	// The job waits for these in turn, and then for the commit of its coverage.
	earlierJobs  *wait.Waiter
	atGate       *hydration.Place
	read         *coordinator.Call
	cancelSubset func()
	ended        bool
}

func (j *demandJob) startAfter(earlier []*demandJob) {
	haveEnded := func() bool { return !slices.ContainsFunc(earlier, func(other *demandJob) bool { return !other.ended }) }
	j.earlierJobs = j.env.Waits.Until(haveEnded, func(err error) {
		if err == nil {
			j.atGate = j.collection.Gate.Admit(j.readStored)
		}
	})
}

func (j *demandJob) readStored(pass hydration.Pass) {
	d := j.collection.Declaration
	j.read = j.collection.Read(pass, &wire.Read{}, []query.Query{j.query}, func(reading collection.Reading, err error) {
		if err != nil {
			j.answer(wire.Position{}, err)
			return
		}
		stored := reading.Pieces[0]
		if stored.Coverage.Completes(d, j.query, stored.Rows) {
			j.answer(reading.Position, nil)
			return
		}
		j.plan = query.NewPlan(d, j.query, stored.Rows, stored.Coverage)
		j.fetchSubset(reading.State.Epoch)
	})
}

func (j *demandJob) fetchSubset(epoch uint64) {
	j.cancelSubset = j.run.FetchSubset(j.plan.Subset, func(fetched query.Query, err error) {
		j.cancelSubset = nil
		if err != nil {
			j.answer(wire.Position{}, err)
			return
		}
		coverage, isDone := j.plan.Answered(fetched)
		if isDone {
			j.recordCoverage(coverage, epoch)
		} else {
			j.fetchSubset(epoch)
		}
	})
}

func (j *demandJob) recordCoverage(coverage query.Coverage, epoch uint64) {
	j.run.AddCoverage(coverage, epoch, func(reply *wire.Reply, err error) {
		switch {
		case j.ended || err != nil:
			// A failed commit ends the run, and the demand goes to the next.
		case reply.States[0].Epoch != epoch:
			j.answer(reply.Position, fault.New(fault.Aborted, "the rows were replaced while the subset was fetched"))
		default:
			j.answer(reply.Position, nil)
		}
	})
}

func (j *demandJob) answer(at wire.Position, err error) {
	j.end()
	j.env.Send(j.id.Tab, &wire.DemandServed{DemandID: j.id, Store: coordinator.StoreID(at.Store), Seq: at.Seq, Error: fault.From(err)})
}

// end stops the job wherever it is, so that it causes no read and no request (T11).
func (j *demandJob) end() {
	j.ended = true
	j.server.remove(j)
	j.earlierJobs.Cancel()
	j.atGate.Leave()
	j.read.Cancel()
	if j.cancelSubset != nil {
		j.cancelSubset()
	}
}

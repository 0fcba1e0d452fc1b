package controller

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/audit"
	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/explain"
	"github.com/bulkhead-scheduler/bulkhead/internal/move"
	"github.com/bulkhead-scheduler/bulkhead/internal/move/choose"
	"github.com/bulkhead-scheduler/bulkhead/internal/move/cost"
	"github.com/bulkhead-scheduler/bulkhead/internal/move/step"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

const (
	// After a pass the planner rests for minRest, or for restFactor times as long as it has computed if that is more.
	// So changes are taken together, and passes use at most a fifth of a core.
	minRest    = 200 * time.Millisecond
	restFactor = 4

	// A pass waits for createTimeout at most while it creates PodMoves or evicts Pending pods. If a namespace refuses
	// such a write or lets it time out, the planner leaves that namespace out for createBackoff.
	createTimeout = 2 * time.Second
	createBackoff = time.Minute
	// unseenTimeout is how long a PodMove that was created may be missing from the cache. It may have been deleted.
	unseenTimeout = time.Minute
)

// planner works in passes. Each pass takes a snapshot of the whole cluster, and does what the snapshot calls for.
type planner struct {
	*controller
	// queue has at most one item, which asks for a pass.
	queue workqueue.TypedRateLimitingInterface[struct{}]
	// housekeeper is nil if the controller only reports.
	housekeeper *housekeeper

	timer    choose.Timer
	history  choose.History
	replacer choose.Replacer
	// requests counts the changes for which a pass was asked.
	requests atomic.Uint64
	// unseen are the PodMoves that the planner has created, and that its cache has yet to show.
	unseen []*podmove.PodMove
	// refusing has the namespaces that have refused a write, and until when they are left out.
	refusing map[string]time.Time
	// reported has, for each problem that is blocked, the reason that was last logged and recorded.
	reported map[problemKey]move.BlockReason
}

type problemKey struct {
	workload cluster.Ref
	reason   v1alpha1.MoveReason
}

func newPlanner(c *controller) *planner {
	return &planner{controller: c, queue: newQueue[struct{}](c.clock), refusing: map[string]time.Time{}}
}

// request asks for a pass, since something has changed.
func (p *planner) request() {
	p.requests.Add(1)
	p.queue.Add(struct{}{})
}

// requestAt asks for a pass at a later time. The queue keeps only the earliest request, so every pass must ask again.
func (p *planner) requestAt(at time.Time) {
	addAt(p.queue, p.clock, struct{}{}, at)
}

func (p *planner) run(ctx context.Context) {
	context.AfterFunc(ctx, p.queue.ShutDown)
	for ctx.Err() == nil {
		item, stopped := p.queue.Get()
		if stopped {
			return
		}
		computed, err := p.pass(ctx)
		if err != nil && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "A pass has failed; trying again")
			p.queue.AddRateLimited(item)
		} else {
			p.queue.Forget(item)
		}
		p.metrics.passes.Observe(computed.Seconds())
		select {
		case <-ctx.Done():
		case <-p.clock.After(max(minRest, restFactor*computed)):
		}
		p.queue.Done(item)
	}
}

// pass returns how long it has computed, as against waiting for the API server.
func (p *planner) pass(ctx context.Context) (time.Duration, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p.history.BeginRound(p.requests.Load()) // before the snapshot, so that no change is taken for one that it has
	stored := p.informers.Policy()
	s := p.snapshot(stored.Compiled)
	sim, err := simulate.New(ctx, s)
	if err != nil {
		return 0, err
	}
	summary := audit.Summarize(sim)
	p.timer.BeginRound()
	round := choose.Next(sim, choose.Options{History: &p.history, Due: func(problem move.Problem) (bool, time.Time) { return p.due(s, problem) }})
	p.metrics.simulations.Add(float64(round.Simulations))
	if round.IsIncomplete {
		p.queue.Add(struct{}{})
	}
	for i := range summary.Groups {
		if due := round.NextDue(string(summary.Groups[i].Name)); !due.IsZero() {
			summary.Groups[i].NextMoveDue = new(metav1.NewTime(due).Rfc3339Copy()) // as it is stored, so that it compares equal
		}
	}
	outlook := choose.OutlookOf(s, round, p.moves)
	p.requestAt(outlook.Again)
	replacements := p.replacer.Choose(sim)
	replacements.AddTo(&outlook, p.moves)
	p.requestAt(replacements.Again)
	if p.moves {
		expired, nextExpiry := step.Expired(s)
		p.housekeeper.assign(s, cost.Changes(s, sim.Workloads), expired)
		p.requestAt(nextExpiry)
	}
	computed := p.clock.Since(s.Now)
	if err := sim.Err(); err != nil {
		return computed, err
	}

	p.metrics.report(summary)
	if p.moves {
		p.reportBlocked(ctx, s, round.Blocked)
		err = p.carryOut(ctx, sim, replacements.Pods, round.Moves)
	}
	if stored.Object != nil {
		err = errors.Join(err, p.writeStatus(ctx, s, stored, summary, outlook))
	}
	return computed, err
}

// carryOut leaves the moves to the next pass if it has replaced a pod. They may count on the room that its successor takes.
func (p *planner) carryOut(ctx context.Context, sim *simulate.Simulator, pending []*v1.Pod, moves []move.Move) error {
	evicted, err := p.replacePending(ctx, sim.Snapshot, pending)
	if evicted > 0 {
		return err
	}
	return errors.Join(err, p.createMoves(ctx, sim, moves))
}

// snapshot adds the PodMoves that the cache has yet to show. Without them a pass would count too few.
func (p *planner) snapshot(compiled *policy.Policy) *cluster.Snapshot {
	s := p.informers.Snapshot(compiled, p.clock.Now())
	s.Usage = p.readings.Current()
	p.unseen = slices.DeleteFunc(p.unseen, func(created *podmove.PodMove) bool {
		isSeen := slices.ContainsFunc(s.MovesOf(cluster.WorkloadOfMove(created)), func(m *podmove.PodMove) bool { return m.Name == created.Name })
		return isSeen || s.Now.Sub(created.CreationTimestamp.Time) > unseenTimeout
	})
	if len(p.unseen) > 0 {
		p.requestAt(s.Now.Add(unseenTimeout))
		s.Moves = append(s.Moves, p.unseen...)
		s.Index()
	}
	maps.DeleteFunc(p.refusing, func(_ string, until time.Time) bool { return !until.After(s.Now) })
	return s
}

func (p *planner) due(s *cluster.Snapshot, problem move.Problem) (bool, time.Time) {
	isDue, at := p.timer.Due(s, problem)
	if until, isRefusing := p.refusing[problem.Workload.Namespace]; isDue && isRefusing {
		return false, until
	}
	return isDue, at
}

func (p *planner) createMoves(ctx context.Context, sim *simulate.Simulator, moves []move.Move) error {
	limited, cancel := context.WithTimeout(ctx, createTimeout)
	defer cancel()
	records, results := make([]*podmove.PodMove, len(moves)), make([]error, len(moves))
	var creations sync.WaitGroup
	for i, m := range moves {
		records[i] = step.Record(sim, m)
		creations.Go(func() { _, results[i] = p.Moves(m.Pod.Namespace).Create(limited, records[i], metav1.CreateOptions{}) })
	}
	creations.Wait()

	s := sim.Snapshot
	var errs []error
	for i, m := range moves {
		logger := moveLogger(ctx, records[i])
		switch err := results[i]; {
		case err == nil || apierrors.IsAlreadyExists(err):
			logger.Info("Planned a move", "method", m.Method, "from", m.Pod.Spec.NodeName, "to", records[i].Spec.PlannedNode)
			records[i].CreationTimestamp = metav1.NewTime(s.Now)
			p.unseen = append(p.unseen, records[i])
		case isRefusal(err) || apierrors.IsNotFound(err):
			logger.Error(err, "Cannot create a PodMove; leaving the namespace out", "for", createBackoff)
			p.refusing[m.Pod.Namespace] = s.Now.Add(createBackoff)
			p.recordForMove(records[i], v1.EventTypeWarning, eventRefused, actionWrite, explain.WriteRefused("PodMove "+records[i].Name, err.Error()))
			p.request() // its slot is free again
		default:
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// reportBlocked logs each block once, and records an Event for a block that needs someone's help.
func (p *planner) reportBlocked(ctx context.Context, s *cluster.Snapshot, all []move.Blocked) {
	before := p.reported
	p.reported = map[problemKey]move.BlockReason{}
	for i := range all {
		blocked, key := &all[i], problemKey{all[i].Workload, all[i].Reason}
		reason, isDue := blocked.Blocks[0].Reason, true
		for _, block := range blocked.Blocks {
			isDue = isDue && block.Reason != move.NotDue
		}
		if !isDue {
			reason = move.NotDue
		}
		p.reported[key] = reason
		if before[key] == reason {
			continue
		}
		logger := klog.FromContext(ctx).WithValues("workload", blocked.Workload, "pod", klog.KObj(blocked.Pod), "reason", blocked.Reason, "blockedBy", reason)
		if !isDue || blocked.IsTransient() {
			logger.V(2).Info("A move has to wait")
			continue
		}
		logger.Info("A move is blocked", "message", explain.MoveBlocked(blocked))
		// The move that caused a back-off has an Event of its own, and so has a workload that is unwell.
		if reason != move.BackedOff && reason != move.Unsettled {
			p.recordForPod(s.View, blocked.Pod, v1.EventTypeWarning, eventRefused, string(reason), explain.MoveRefused(blocked))
		}
	}
}

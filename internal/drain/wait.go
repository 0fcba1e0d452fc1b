package drain

import (
	"cmp"
	"time"

	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
	"github.com/bulkhead-scheduler/bulkhead/internal/move/step"
)

const (
	// cacheLag is how long the leader's cache may take to show a cordon that the webhook has read from the API server.
	cacheLag = 5 * time.Second
	// neighbourPoll is how often a pod that goes last looks at its neighbours. Their changes are events of other namespaces.
	neighbourPoll = time.Second
)

// wait is the method of a request that has no verdict yet, and of a pod that cannot start first. It writes to no pod.
// Bulkhead releases the pod, and the evictor's next request passes.
type wait struct{}

// isReleased reports whether Bulkhead has stopped refusing the pod's eviction.
func isReleased(m *podmove.PodMove) bool {
	return m.IsRunning() && m.Spec.Method == podmove.Wait && m.Status.WaitingFor == podmove.ForEviction
}

func (wait) Next(p *step.Progress) step.Step {
	next := nextWait(p)
	// To read every pod of a DaemonSet would be costly, and only a turn that is given twice does harm.
	givesTurn := next.Status.WaitingFor == podmove.ForEviction && !isReleased(p.Move) && TakesTurns(p.View, p.Pod, p.Move)
	next.CacheSuffices = !givesTurn
	return next
}

func nextWait(p *step.Progress) step.Step {
	s := p.View
	useHold(p)
	if p.IsPodGone() {
		return afterWait(p)
	}
	if cause := whyEndWait(p); cause != "" {
		return p.End(podmove.Undone, cause)
	}
	again := p.Deadline.Add(undoDelay)
	if !isBeingEmptied(s, p.Pod) {
		return p.Wait(p.Status.WaitingFor, p.Move.CreationTimestamp.Add(cacheLag))
	}
	p.Status.PassCause = cmp.Or(p.Status.PassCause, whyNotStartFirst(s, p.Pod))
	switch {
	case isReleased(p.Move) || p.Status.PassCause == "": // the next step is the evictor's, or the Judge's
		return p.Wait(p.Status.WaitingFor, again)
	case waitsToGoLast(s, p.Pod, p.Move):
		return p.Wait(podmove.ForNeighbours, s.Now.Add(neighbourPoll))
	case !isItsTurn(p):
		return p.Wait(podmove.ForTurn, again)
	}
	return p.Wait(podmove.ForEviction, again)
}

func (wait) AfterRefusal(p *step.Progress, _ step.Refusal) step.Step {
	return p.Retry()
}

// useHold replaces the deadline by what the present policy gives. A pod can vanish as soon as it is evicted, and
// another pod of its workload then shows which hold applied.
func useHold(p *step.Progress) {
	switch {
	case p.Pod != nil:
		p.Deadline = endOfHold(p.View, p.Pod, p.Move)
	case len(p.Siblings) > 0:
		p.Deadline = endOfHold(p.View, p.Siblings[0], p.Move)
	}
}

// hasExpired is false of a PodMove that was created after its deadline. That PodMove was restored from a backup, and has held nothing.
func hasExpired(p *step.Progress) bool {
	return p.IsLate() && !p.Deadline.Before(p.Move.CreationTimestamp.Time)
}

func afterWait(p *step.Progress) step.Step {
	switch {
	case isReleased(p.Move) || p.CanSparePod():
		return p.End(podmove.Succeeded, "")
	case hasExpired(p):
		return p.End(podmove.Failed, podmove.HoldExpired)
	}
	return p.End(podmove.Failed, podmove.PodRemoved)
}

// whyEndWait returns why the request ends though its pod is still there, or "".
func whyEndWait(p *step.Progress) podmove.Cause {
	s := p.View
	switch _, notAsked := HoldOf(s, p.Pod); {
	case notAsked != "":
		return podmove.Stopped
	case !isBeingEmptied(s, p.Pod) && (p.Status.WaitingFor != "" || s.Now.Sub(p.Move.CreationTimestamp.Time) > cacheLag):
		return podmove.CalledOff
	case s.Now.Before(p.Deadline.Add(undoDelay)):
		return ""
	case isReleased(p.Move):
		return podmove.NotEvicted
	}
	return podmove.HoldExpired
}

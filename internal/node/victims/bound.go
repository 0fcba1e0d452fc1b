package victims

import (
	"cmp"
	"math"
	"slices"
	"time"

	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// Amount is CPU, memory and pod slots. NodeResourcesFit counts these whatever its args.
type Amount [3]int64

// AmountOf returns what a pod takes.
func AmountOf(pod fwk.PodInfo) Amount {
	requests := pod.CalculateResource().Resource
	return Amount{requests.GetMilliCPU(), requests.GetMemory(), 1}
}

// Shortfall returns what must be freed on the node for a pod to fit. The nominees are the pods that count as if they were there.
func Shortfall(need Amount, node fwk.NodeInfo, nominees []fwk.PodInfo) (short Amount) {
	has, taken := node.GetAllocatable(), node.GetRequested()
	free := Amount{has.GetMilliCPU() - taken.GetMilliCPU(), has.GetMemory() - taken.GetMemory(), int64(has.GetAllowedPodNumber() - len(node.GetPods()))}
	for _, nominee := range nominees {
		for i, amount := range AmountOf(nominee) {
			free[i] -= amount
		}
	}
	for i := range short {
		if need[i] > 0 { // a pod that asks for none of a resource fits on a node that is overcommitted
			short[i] = max(need[i]-free[i], 0)
		}
	}
	return short
}

// less returns what remains of a shortfall once the residents have gone.
func (a Amount) less(residents []resident) Amount {
	for i := range residents {
		for r, amount := range residents[i].takes {
			a[r] = max(a[r]-amount, 0)
		}
	}
	return a
}

// Residents are a node's pods, lowest priority first. Within a priority, agents come last, and otherwise the newest pod first.
type Residents []resident

type resident struct {
	takes    Amount
	start    int64
	priority int32
	isAgent  bool
}

// ResidentsOf tells agents from other pods only if the scheduler spares them.
func ResidentsOf(node fwk.NodeInfo, sparesAgents bool) Residents {
	all := make(Residents, len(node.GetPods()))
	for i, info := range node.GetPods() {
		pod := info.GetPod()
		all[i] = resident{takes: AmountOf(info), start: startOf(pod), priority: corev1helpers.PodPriority(pod), isAgent: sparesAgents && policy.IsAgent(pod)}
	}
	slices.SortFunc(all, func(a, b resident) int {
		return cmp.Or(cmp.Compare(a.priority, b.priority), cmp.Compare(a.agents(), b.agents()), cmp.Compare(b.start, a.start))
	})
	return all
}

func (r *resident) agents() int64 {
	if r.isAgent {
		return 1
	}
	return 0
}

// HasPodBelow reports whether a pod of that priority outranks any of the residents.
func (all Residents) HasPodBelow(priority int32) bool {
	return len(all) > 0 && all[0].priority < priority
}

// Bound returns a rank that no choice of victims betters, if those victims are to free the shortfall for a pod of that
// priority. isPossible is false if no victims can. Whatever else keeps the pod off the node can only cost more victims.
//
// The bound takes the criteria in order, and supposes of each that the victims tie with the bound on those before:
//
//   - They break no PodDisruptionBudget.
//   - Their highest priority is the lowest at which all pods up to that priority free enough. They spare that priority's agents if the others suffice.
//   - They are as few as the largest of those pods allow, and of the lowest priorities that remain.
//   - Those of the highest priority are the newest there.
func (all Residents) Bound(short Amount, priority int32, now time.Time) (bound Rank, isPossible bool) {
	// The victims are among all[:end], and all[top:end] have the highest priority.
	top, end, left := 0, 0, short
	for end == 0 || left != (Amount{}) {
		if end == len(all) || all[end].priority >= priority {
			return Rank{}, false
		}
		from := end
		if all[from].priority != all[top].priority {
			top = from
		}
		for end < len(all) && all[end].priority == all[from].priority && all[end].isAgent == all[from].isAgent {
			end++
		}
		left = left.less(all[from:end])
	}
	highest, lower := all[top:end], all[:top]
	ofHighest := highest.fewestFor(short.less(lower))
	count := max(all[:end].fewestFor(short), ofHighest)

	bound = Rank{highestPriority: int64(all[top].priority), agentsOfHighestPriority: all[end-1].agents(), numberOfPods: int64(count)}
	bound[sumOfPriorities] = int64(ofHighest) * weightOf(all[top].priority)
	for i := range count - ofHighest {
		bound[sumOfPriorities] += weightOf(all[i].priority)
	}
	bound[numberOfAgents] = bound[agentsOfHighestPriority]
	if start := highest.latestStart(short, ofHighest, count); start == math.MaxInt64 {
		bound[age] = -now.UnixNano()
	} else {
		bound[age] = -start
	}
	return bound, true
}

// fewestFor returns how many of the residents must go at least to free the shortfall, which they can. It is at least 1.
func (all Residents) fewestFor(short Amount) int {
	fewest, sizes := 1, make([]int64, 0, 32)
	for r, left := range short {
		if left == 0 {
			continue
		}
		sizes = sizes[:0]
		for i := range all {
			sizes = append(sizes, all[i].takes[r])
		}
		slices.Sort(sizes)
		count := 0
		for ; left > 0; count++ {
			left -= sizes[len(sizes)-1-count]
		}
		fewest = max(fewest, count)
	}
	return fewest
}

// latestStart returns the latest that the oldest of so many of the residents can have started. They are all of one priority.
func (all Residents) latestStart(short Amount, many, victims int) int64 {
	if all[0].isAgent != all[len(all)-1].isAgent {
		return math.MaxInt64 // they are not in the order of their starts
	}
	if victims == 1 {
		// An only victim frees the shortfall alone.
		if i := slices.IndexFunc(all, func(r resident) bool { return short.less([]resident{r}) == Amount{} }); i >= 0 {
			return all[i].start
		}
	}
	return all[many-1].start
}

package bench

import (
	"runtime"
	"slices"
)

// Report is what a run found. Its JSON form is the output of `bench -o json`.
type Report struct {
	Machine Machine  `json:"machine"`
	Results []Result `json:"results"`
}

// Machine is where the schedulers, the API server and etcd ran, side by side.
type Machine struct {
	OS   string `json:"os"`
	Arch string `json:"arch"`
	CPUs int    `json:"cpus"`
}

func thisMachine() Machine {
	return Machine{OS: runtime.GOOS, Arch: runtime.GOARCH, CPUs: runtime.NumCPU()}
}

// Result is one scheduler on one workload: the median of each cost over the repeats, and the worst of each quality.
type Result struct {
	Scheduler  string `json:"scheduler"`
	Workload   string `json:"workload"`
	Nodes      int    `json:"nodes"`
	Pods       int    `json:"pods"`
	DaemonSets int    `json:"daemonSets"`
	Rate       int    `json:"rate,omitempty"`
	Seed       uint64 `json:"seed"`
	Repeats    int    `json:"repeats"`

	Cost
	Quality
	// Min and Max are the range of each cost over the repeats.
	Min Cost `json:"min"`
	Max Cost `json:"max"`
}

// Cost is what placing the measured pods took. A pod's time counts from when it can reach the scheduler.
type Cost struct {
	PodsPerSecond float64 `json:"podsPerSecond"`
	BindP50Ms     float64 `json:"bindP50Ms"`
	BindP99Ms     float64 `json:"bindP99Ms"`
	// CPUMsPerPod is the scheduler process's user and system time, from then until it is idle again.
	CPUMsPerPod float64 `json:"cpuMsPerPod"`
	// PeakMemoryMiB is the process's largest resident size since it started. On Linux it leaves out the program's file.
	PeakMemoryMiB float64 `json:"peakMemoryMiB"`
}

// A sample is one repeat.
type sample struct {
	Cost
	Quality
}

func (r *Result) summarize(samples []sample) {
	r.Repeats = len(samples)
	r.Cost = combine(samples, median)
	r.Min = combine(samples, slices.Min)
	r.Max = combine(samples, slices.Max)
	for _, s := range samples {
		r.Quality = r.worst(s.Quality)
	}
}

func combine(samples []sample, pick func([]float64) float64) Cost {
	over := func(figure func(sample) float64) float64 {
		values := make([]float64, len(samples))
		for i, s := range samples {
			values[i] = figure(s)
		}
		return pick(values)
	}
	return Cost{
		PodsPerSecond: over(func(s sample) float64 { return s.PodsPerSecond }),
		BindP50Ms:     over(func(s sample) float64 { return s.BindP50Ms }),
		BindP99Ms:     over(func(s sample) float64 { return s.BindP99Ms }),
		CPUMsPerPod:   over(func(s sample) float64 { return s.CPUMsPerPod }),
		PeakMemoryMiB: over(func(s sample) float64 { return s.PeakMemoryMiB }),
	}
}

func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// percentile is by nearest rank.
func percentile[T any](sorted []T, percent int) T {
	return sorted[(len(sorted)*percent+99)/100-1]
}

// byWorkload splits the results, which a run lists workload by workload.
func (r *Report) byWorkload() [][]Result {
	var split [][]Result
	for i, result := range r.Results {
		if i == 0 || result.Workload != r.Results[i-1].Workload {
			split = append(split, nil)
		}
		split[len(split)-1] = append(split[len(split)-1], result)
	}
	return split
}

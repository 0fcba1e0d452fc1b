package bench

import (
	"encoding/xml"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestSummarizeTakesMedianCostAndWorstQuality(t *testing.T) {
	var got Result
	got.summarize([]sample{
		{Cost{PodsPerSecond: 10, CPUMsPerPod: 9}, Quality{ZoneSkew: 1}},
		{Cost{PodsPerSecond: 90, CPUMsPerPod: 2}, Quality{Violations: 3}},
		{Cost{PodsPerSecond: 30, CPUMsPerPod: 1}, Quality{}},
		{Cost{PodsPerSecond: 20, CPUMsPerPod: 4}, Quality{}},
	})
	want := Result{
		Repeats: 4,
		Cost:    Cost{PodsPerSecond: 25, CPUMsPerPod: 3},
		Min:     Cost{PodsPerSecond: 10, CPUMsPerPod: 1},
		Max:     Cost{PodsPerSecond: 90, CPUMsPerPod: 9},
		Quality: Quality{Violations: 3, ZoneSkew: 1},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("result (-want +got):\n%s", diff)
	}
}

func TestPercentile(t *testing.T) {
	for _, test := range []struct{ count, percent, want int }{{1, 50, 1}, {3, 50, 2}, {10, 99, 10}, {200, 50, 100}, {200, 99, 198}} {
		var values []int
		for i := range test.count {
			values = append(values, i+1)
		}
		if got := percentile(values, test.percent); got != test.want {
			t.Errorf("p%d of 1..%d = %d, want %d", test.percent, test.count, got, test.want)
		}
	}
}

func exampleReport() *Report {
	result := func(scheduler string, cpu float64, quality Quality) Result {
		r := Result{Scheduler: scheduler, Workload: "required", Nodes: 500, Pods: 100}
		r.summarize([]sample{{Cost{600 / cpu, 1000, 2000, cpu, 90}, quality}, {Cost{300 / cpu, 1000, 4000, 2 * cpu, 110}, quality}})
		return r
	}
	return &Report{Machine: Machine{"linux", "amd64", 2}, Results: []Result{
		result("bulkhead", 2, Quality{ZoneSkew: 1, LoadVariation: 0.04}),
		result(baseline, 10, Quality{ZoneSkew: 1, LoadVariation: 0.05}),
		result("<a&b>", 20, Quality{Violations: 15, WrongGroup: 2, SharedNodes: 3, ZoneSkew: 4, OvercommittedNodes: 5}),
	}}
}

func TestTable(t *testing.T) {
	var got strings.Builder
	if err := exampleReport().WriteTable(&got); err != nil {
		t.Fatal(err)
	}
	want := `Workload required: 100 pods on 500 nodes, median and range of 2 runs (linux/amd64, 2 CPUs)

SCHEDULER           PODS/S          BIND P50 (s)    BIND P99 (s)    CPU/POD (ms)          PEAK MEMORY (MiB)   CPU VS DEFAULT
bulkhead            225 (150-300)   1.0 (1.0-1.0)   3.0 (2.0-4.0)   3.00 (2.00-4.00)      100 (90-110)        5.0x less
default-scheduler   45 (30-60)      1.0 (1.0-1.0)   3.0 (2.0-4.0)   15.00 (10.00-20.00)   100 (90-110)        -
<a&b>               22 (15-30)      1.0 (1.0-1.0)   3.0 (2.0-4.0)   30.00 (20.00-40.00)   100 (90-110)        2.0x more

SCHEDULER           VIOLATIONS   WRONG GROUP   SHARED NODES   ZONE SKEW   OVERCOMMITTED   LOAD VARIATION
bulkhead            0            0             0              1           0               4.00%
default-scheduler   0            0             0              1           0               5.00%
<a&b>               15           2             3              4           5               0.00%
`
	if diff := cmp.Diff(want, got.String()); diff != "" {
		t.Errorf("table (-want +got):\n%s", diff)
	}
}

func TestChartIsXMLThatShowsNamesAndFigures(t *testing.T) {
	var image strings.Builder
	if err := exampleReport().WriteChart(&image); err != nil {
		t.Fatal(err)
	}
	var svg struct {
		Texts []string `xml:"g>text"`
	}
	if err := xml.Unmarshal([]byte(image.String()), &svg); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"bulkhead", "<a&b>", "3.0 (2.0-4.0)", "225 (150-300)"} {
		if !slices.Contains(svg.Texts, want) {
			t.Errorf("the chart lacks %q; it has %q", want, svg.Texts)
		}
	}
}

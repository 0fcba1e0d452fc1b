package replay

import (
	"cmp"
	"compress/gzip"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"sort"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/bulkhead-scheduler/bulkhead/internal/userfile"
)

const (
	day = 24 * 60
	// maxTrace is of the text, once it is unpacked.
	maxTrace = 64 * userfile.MiB
	maxValue = 1e15
)

var columns = []string{"series", "minute", "cpu", "memory"}

// pair is CPU and memory, in a trace's own units.
type pair [2]float64

type point struct {
	minute int
	pair
}

// series is one workload's use, in order of time. Each point holds until the next.
type series []point

func (s series) at(minute int) pair {
	return s[max(sort.Search(len(s), func(i int) bool { return s[i].minute > minute })-1, 0)].pair
}

// readTrace returns the series in order of their names. A file whose name ends in .gz is unpacked.
func readTrace(path string) ([]series, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	var text io.Reader = file
	if strings.HasSuffix(strings.ToLower(path), ".gz") {
		if text, err = gzip.NewReader(file); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	limited := &io.LimitedReader{R: text, N: maxTrace + 1}
	trace, err := parseTrace(transform.NewReader(limited, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	if limited.N == 0 {
		err = fmt.Errorf("larger than the limit of %d MiB", maxTrace/userfile.MiB)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return trace, nil
}

func parseTrace(text io.Reader) ([]series, error) {
	reader := csv.NewReader(text)
	reader.Comment, reader.TrimLeadingSpace, reader.ReuseRecord = '#', true, true
	header, _ := reader.Read() // one that cannot be read lacks the columns
	places := make([]int, len(columns))
	for i, column := range columns {
		if places[i] = slices.IndexFunc(header, func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), column) }); places[i] < 0 {
			return nil, fmt.Errorf("no column %s: the first line must be %s, with commas, and end in LF or CRLF; a gzipped file's name ends in .gz", column, strings.Join(columns, ","))
		}
	}
	byName := map[string]series{}
	for {
		row, err := reader.Read()
		switch {
		case errors.Is(err, io.EOF):
			return ordered(byName)
		case (err == nil || errors.Is(err, csv.ErrFieldCount)) && strings.TrimSpace(strings.Join(row, "")) == "":
			continue
		case err != nil:
			return nil, err
		}
		var values [3]float64
		for i, place := range places[1:] {
			values[i], err = strconv.ParseFloat(strings.TrimSpace(row[place]), 64)
			line, _ := reader.FieldPos(place)
			if err != nil || !(values[i] >= 0 && values[i] <= maxValue) {
				return nil, fmt.Errorf("line %d: %s is %.20q, and must be a number from 0 to %g", line, columns[i+1], row[place], maxValue)
			}
			if i == 0 && (values[i] > day || values[i] != math.Trunc(values[i])) {
				return nil, fmt.Errorf("line %d: minute is %g, and must be a whole one of a day, from 0 to %d", line, values[i], day)
			}
		}
		name := strings.TrimSpace(row[places[0]])
		if line, _ := reader.FieldPos(0); name == "" {
			return nil, fmt.Errorf("line %d: series is empty", line)
		}
		byName[name] = append(byName[name], point{int(values[0]), pair{values[1], values[2]}})
	}
}

func ordered(byName map[string]series) ([]series, error) {
	var trace []series
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		s := byName[name]
		slices.SortStableFunc(s, func(a, b point) int { return cmp.Compare(a.minute, b.minute) })
		for i := 1; i < len(s); i++ {
			if s[i].minute == s[i-1].minute {
				return nil, fmt.Errorf("series %.40q has minute %d twice", name, s[i].minute)
			}
		}
		trace = append(trace, s)
	}
	if len(trace) == 0 {
		return nil, errors.New("it has no rows below the header")
	}
	return trace, nil
}

// syntheticTrace has series of log-normal size. CPU follows the time of day, with drifting noise; memory drifts a little.
func syntheticTrace(dice *rand.Rand) []series {
	trace := make([]series, maxWorkloads)
	for i := range trace {
		size := pair{math.Exp(0.5 * dice.NormFloat64()), math.Exp(0.5 * dice.NormFloat64())}
		swing, peak, drift := 0.3*dice.Float64(), 14*60+180*dice.NormFloat64(), 0.0
		for minute := 0; minute < day; minute += 5 {
			drift = 0.9*drift + 0.05*dice.NormFloat64()
			daily := 1 + swing*math.Cos(2*math.Pi*(float64(minute)-peak)/day)
			trace[i] = append(trace[i], point{minute, pair{size[0] * daily * math.Exp(drift), size[1] * math.Exp(drift/4)}})
		}
	}
	return trace
}

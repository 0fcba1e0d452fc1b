package replay

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestReadTrace(t *testing.T) {
	const header, want = "series,minute,cpu,memory\n", "[[{0 [1 2]} {5 [3 4.5]}]]"
	const clean = header + "a,0,1,2\na,5,3,4.5\n"
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	if _, err := writer.Write([]byte(clean)); err != nil || writer.Close() != nil {
		t.Fatal(err)
	}
	for name, test := range map[string]struct{ text, want string }{
		"clean.csv":     {clean, want},
		"packed.csv.gz": {packed.String(), want},
		"saved.csv":     {"\ufeff# a comment\r\nMemory, CPU, note, minute, series\r\n4.5, 3, x, 5, \"a\"\r\n \r\n,,,,\r\n2, 1, y, 0, a", want},
		"cut.csv.gz":    {packed.String()[:packed.Len()-4], "unexpected EOF"},
		"packed.csv":    {packed.String(), "ends in .gz"},
		"empty.csv":     {"", "no column series"},
		"header.csv":    {header, "no rows"},
		"short.csv":     {header + "a,0,1\n", "line 2: wrong number of fields"},
		"nan.csv":       {header + "a,0,NaN,1\n", `line 2: cpu is "NaN"`},
		"negative.csv":  {header + "a,0,1,-1\n", `line 2: memory is "-1"`},
		"late.csv":      {header + "a,2000,1,1\n", "line 2: minute is 2000"},
		"nameless.csv":  {header + ",0,1,1\n", "line 2: series is empty"},
		"twice.csv":     {clean + "a,5,1,1\n", `series "a" has minute 5 twice`},
	} {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, []byte(test.text), 0o600); err != nil {
			t.Fatal(err)
		}
		trace, err := readTrace(path)
		if got := fmt.Sprint(trace, err); !strings.Contains(got, test.want) || err != nil && !strings.Contains(got, name) {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestUsageHelps(t *testing.T) {
	o := &options{output: "json", seed: 1, sigma: 0.5, fill: 0.72, minutes: 240}
	var reports [2]*Report
	for i := range reports {
		m, err := o.model()
		if err == nil {
			reports[i], err = o.run(t.Context(), m)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if first, second := fmt.Sprint(reports[0]), fmt.Sprint(reports[1]); first != second {
		t.Errorf("one seed gives %s and %s", first, second)
	}
	stock, scored, moved := reports[0].Results[0], reports[0].Results[1], reports[0].Results[2]
	if stock.HotShare < 0.05 || scored.HotShare > stock.HotShare/2 || moved.HotShare > scored.HotShare || scored.Moves > 0 || moved.Moves == 0 {
		t.Errorf("%+v", reports[0].Results)
	}
}

package explain

import (
	"strings"
	"testing"
)

func TestPhrases(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Amount("cpu", 1500), "1500m"},
		{Amount("cpu", 36_000_000), "36000"},
		{Amount("memory", 0), "0"},
		{Amount("memory", 1536<<20+7), "1536Mi"},
		{Amount("memory", 64<<30), "64Gi"},
		{Amount("memory", 63<<29), "31.5Gi"},
		{Amount("nvidia.com/gpu", 1<<20), "1048576"},
		{Some(strings.Fields("a b c d")), "a, b, c, d"},
		{Some(strings.Fields("a b c d e")), "a, b, c and 2 more"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

package bench

import (
	"image/color"
	"io"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

const (
	chartWidth    vg.Length = 720
	captionHeight vg.Length = 30
	titleHeight   vg.Length = 36
	rowHeight     vg.Length = 26
	barHeight     vg.Length = 17
)

var (
	ourColor   = color.RGBA{R: 0x1f, G: 0x6f, B: 0xeb, A: 0xff}
	otherColor = color.RGBA{R: 0x8c, G: 0x95, B: 0x9f, A: 0xff}
	chartFont  = font.Font{Typeface: "Liberation", Variant: "Sans", Size: 11}
)

// A panel is one figure, drawn as a bar for each scheduler.
type panel struct {
	title    string
	decimals int
	figure   func(Cost) float64
}

var panels = []panel{
	{"CPU per pod in ms (lower is better)", 1, func(c Cost) float64 { return c.CPUMsPerPod }},
	{"Pods a second (higher is better)", 0, func(c Cost) float64 { return c.PodsPerSecond }},
}

// WriteChart draws each workload's CPU per pod and pods a second as an SVG image.
func (r *Report) WriteChart(out io.Writer) error {
	workloads := r.byWorkload()
	height := captionHeight + titleHeight + rowHeight*vg.Length(len(workloads[0]))
	image := vgsvg.New(chartWidth, height*vg.Length(len(workloads)))
	canvas := draw.New(image)
	// An image without a background is unreadable on a dark page.
	canvas.SetColor(color.White)
	canvas.Fill(canvas.Path())

	tiles := draw.Tiles{Cols: 1, Rows: len(workloads)}
	for i, results := range workloads {
		if err := r.drawWorkload(tiles.At(canvas, 0, i), results); err != nil {
			return err
		}
	}
	var svg strings.Builder
	if _, err := image.WriteTo(&svg); err != nil {
		return err
	}
	// Few readers have the font that the text was measured in. Arial and Helvetica have the same widths.
	_, err := io.WriteString(out, strings.ReplaceAll(svg.String(), "font-family:Liberation Sans", "font-family:Liberation Sans,Arial,Helvetica,sans-serif"))
	return err
}

func (r *Report) drawWorkload(canvas draw.Canvas, results []Result) error {
	style := draw.TextStyle{Color: color.Black, Font: font.From(chartFont, 13), XAlign: draw.XCenter, YAlign: draw.YCenter, Handler: plot.DefaultTextHandler}
	canvas.FillText(style, vg.Point{X: canvas.Center().X, Y: canvas.Max.Y - captionHeight/2}, "Workload "+r.caption(results[0]))

	tiles := draw.Tiles{Cols: len(panels), Rows: 1, PadTop: captionHeight, PadBottom: 10, PadLeft: 10, PadRight: 10, PadX: 20}
	for i, panel := range panels {
		p, err := panel.plot(results)
		if err != nil {
			return err
		}
		p.Draw(tiles.At(canvas, i, 0))
	}
	return nil
}

func (p panel) plot(results []Result) (*plot.Plot, error) {
	chart := plot.New()
	chart.Title.Text, chart.Title.TextStyle.Font, chart.Title.Padding = p.title, chartFont, 6
	chart.Y.Tick.Label.Font = chartFont
	chart.HideX()

	var names []string
	var values plotter.XYLabels
	for _, result := range slices.Backward(results) { // the axis runs upward
		row := float64(len(names))
		bar, err := plotter.NewBarChart(plotter.Values{p.figure(result.Cost)}, barHeight)
		if err != nil {
			return nil, err
		}
		bar.Horizontal, bar.XMin, bar.Color, bar.LineStyle.Width = true, row, otherColor, 0
		if strings.HasPrefix(result.Scheduler, "bulkhead") {
			bar.Color = ourColor
		}
		chart.Add(bar)
		names = append(names, result.Scheduler)
		values.XYs = append(values.XYs, plotter.XY{X: p.figure(result.Cost), Y: row})
		values.Labels = append(values.Labels, result.cell(p.decimals, p.figure))
	}
	labels, err := plotter.NewLabels(values)
	if err != nil {
		return nil, err
	}
	labels.Offset.X = 4
	for i := range labels.TextStyle {
		labels.TextStyle[i].Font, labels.TextStyle[i].YAlign = chartFont, draw.YCenter
	}
	chart.Add(labels)
	chart.NominalY(names...)
	chart.Y.Padding = 16
	return chart, nil
}

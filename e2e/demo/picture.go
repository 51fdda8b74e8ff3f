package main

import (
	"fmt"
	"strings"

	"github.com/standdown/standdown/e2e/bed"
)

// The picture's geometry, in pixels.
const (
	stageWidth, chartHeight = 170, 120
	left, top, gap          = 36, 50, 44
	footer                  = 56
)

const (
	deploymentColour = "#d9822b"
	rolloutColour    = "#2f7fc1"
)

// picture draws the runs side by side, from the take-over on. Each event of the watch is one step to the right.
func picture(runs []*run) string {
	most := 1
	for _, r := range runs {
		for _, s := range r.stages {
			most = max(most, s.timeline.MostPods())
		}
	}
	chartWidth := stageWidth * (len(runs[0].stages) - 1)
	width, height := len(runs)*(left+chartWidth+gap), top+chartHeight+footer
	y := func(pods int) float64 { return top + chartHeight*(1-float64(pods)/float64(most)) }

	var out strings.Builder
	draw := func(format string, args ...any) { fmt.Fprintf(&out, format+"\n", args...) }
	draw(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12" fill="#333">`, width, height)
	draw(`<rect width="100%%" height="100%%" rx="6" fill="#fff"/>`)
	for i, r := range runs {
		draw(`<g transform="translate(%d)">`, left+i*(left+chartWidth+gap))
		end := r.stages[len(r.stages)-1].timeline.Last().Total()
		draw(`<text y="22" font-size="14" font-weight="bold">%s: %d pods</text><text y="38">Argo CD shows %s</text>`, r.title, end, r.verdict)
		for j, s := range r.stages[1:] {
			x := float64(j * stageWidth)
			draw(`<path fill="%s" d="%s"/>`, deploymentColour, area(s.timeline, x, y, bed.Pods.Total))
			draw(`<path fill="%s" d="%s"/>`, rolloutColour, area(s.timeline, x, y, func(p bed.Pods) int { return p.Rollout }))
			draw(`<path stroke="#333" d="M%.0f %dv%d"/><text x="%.0f" y="%d">%s</text>`, x, top, chartHeight+18, x+5, top+chartHeight+15, s.title)
		}
		for pods := 0; pods <= most; pods += replicas {
			draw(`<path stroke="#333" stroke-opacity=".3" d="M0 %.1fh%d"/><text x="-6" y="%.1f" text-anchor="end">%d</text>`, y(pods), chartWidth, y(pods)+4, pods)
		}
		draw(`</g>`)
	}
	for i, key := range []struct{ colour, text string }{{deploymentColour, "pods of the Deployment"}, {rolloutColour, "pods of the Rollout"}} {
		x := left + i*180
		draw(`<rect x="%d" y="%d" width="12" height="12" fill="%s"/><text x="%d" y="%d">%s</text>`, x, height-22, key.colour, x+17, height-12, key.text)
	}
	draw(`</svg>`)
	return out.String()
}

// area is the outline below a count. The last third of a stage shows where it settled.
func area(timeline bed.Timeline, x float64, y func(int) float64, count func(bed.Pods) int) string {
	var path strings.Builder
	fmt.Fprintf(&path, "M%.0f %.1f", x, y(0))
	for i, sample := range timeline {
		if i == 0 || count(sample.Pods) != count(timeline[i-1].Pods) {
			fmt.Fprintf(&path, "H%.1fV%.1f", x+stageWidth*2/3*float64(i)/float64(len(timeline)), y(count(sample.Pods)))
		}
	}
	fmt.Fprintf(&path, "H%.0fV%.1fZ", x+stageWidth, y(0))
	return path.String()
}

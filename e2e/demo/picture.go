package main

import (
	"fmt"
	"strings"

	"github.com/standdown/standdown/e2e/bed"
)

// The picture's geometry, in pixels.
const (
	stageWidth, chartHeight = 200, 80
	left, heading, gap      = 36, 30, 12
	footer                  = 56
)

const (
	deploymentColour = "#d9822b"
	rolloutColour    = "#2f7fc1"
)

// picture draws the runs one above another, from the take-over on. Each event of the watch is one step to the right.
func picture(runs []*run) string {
	most := 1
	for _, r := range runs {
		for _, s := range r.stages {
			most = max(most, s.timeline.MostPods())
		}
	}
	const rowHeight = heading + chartHeight + gap
	chartWidth, bottom := stageWidth*(len(runs[0].stages)-1), len(runs)*rowHeight
	y := func(pods int) float64 { return heading + chartHeight*(1-float64(pods)/float64(most)) }

	var out strings.Builder
	draw := func(format string, args ...any) { fmt.Fprintf(&out, format+"\n", args...) }
	draw(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12" fill="#333">`, 2*left+chartWidth, bottom+footer)
	draw(`<rect width="100%%" height="100%%" rx="6" fill="#fff"/>`)
	for i, r := range runs {
		draw(`<g transform="translate(%d %d)">`, left, i*rowHeight)
		draw(`<text y="22" font-size="14" font-weight="bold">%s</text><text x="%d" y="22" text-anchor="end">ends %s</text>`, r.title, chartWidth, r.verdict)
		for j, s := range r.stages[1:] {
			x := float64(j * stageWidth)
			draw(`<path fill="%s" d="%s"/>`, deploymentColour, area(s.timeline, x, y, bed.Pods.Total))
			draw(`<path fill="%s" d="%s"/>`, rolloutColour, area(s.timeline, x, y, func(p bed.Pods) int { return p.Rollout }))
			draw(`<path stroke="#333" d="M%.0f %dv%d"/>`, x, heading, chartHeight)
		}
		for pods := 0; pods <= most; pods += replicas {
			draw(`<path stroke="#333" stroke-opacity=".3" d="M0 %.1fh%d"/><text x="-6" y="%.1f" text-anchor="end">%d</text>`, y(pods), chartWidth, y(pods)+4, pods)
		}
		draw(`</g>`)
	}
	for i, s := range runs[0].stages[1:] {
		draw(`<text x="%d" y="%d">%s</text>`, left+i*stageWidth, bottom+6, s.title)
	}
	for i, key := range []struct{ colour, text string }{{deploymentColour, "pods of the Deployment"}, {rolloutColour, "pods of the Rollout"}} {
		x := left + i*stageWidth
		draw(`<rect x="%d" y="%d" width="12" height="12" fill="%s"/><text x="%d" y="%d">%s</text>`, x, bottom+footer-26, key.colour, x+17, bottom+footer-16, key.text)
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

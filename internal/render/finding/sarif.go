package finding

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

// The part of SARIF 2.1.0 that GitHub code scanning requires.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver struct {
				Name  string      `json:"name"`
				Rules []sarifRule `json:"rules"`
			} `json:"driver"`
		} `json:"tool"`
		Invocations []sarifInvocation `json:"invocations"`
		Results     []sarifResult     `json:"results"`
	}
	sarifInvocation struct {
		ExecutionSuccessful bool                `json:"executionSuccessful"`
		Notifications       []sarifNotification `json:"toolExecutionNotifications"`
	}
	sarifNotification struct {
		Level     string          `json:"level"`
		Message   sarifText       `json:"message"`
		Locations []sarifLocation `json:"locations"`
	}
	sarifRule struct {
		ID                   string    `json:"id"`
		ShortDescription     sarifText `json:"shortDescription"`
		FullDescription      sarifText `json:"fullDescription"`
		Help                 sarifText `json:"help"`
		DefaultConfiguration struct {
			Level Severity `json:"level"`
		} `json:"defaultConfiguration"`
	}
	sarifResult struct {
		RuleID    string          `json:"ruleId"`
		RuleIndex int             `json:"ruleIndex"`
		Level     Severity        `json:"level"`
		Message   sarifText       `json:"message"`
		Locations []sarifLocation `json:"locations"`
	}
	sarifLocation struct {
		PhysicalLocation struct {
			ArtifactLocation struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region"`
		} `json:"physicalLocation"`
	}
	sarifText struct {
		Text     string `json:"text"`
		Markdown string `json:"markdown,omitempty"`
	}
)

// SARIF returns the report for GitHub code scanning, which wants files named from the repository's root.
func (r Report) SARIF() ([]byte, error) {
	run := sarifRun{Invocations: []sarifInvocation{r.invocation()}, Results: []sarifResult{}}
	run.Tool.Driver.Name = "standdown"
	for _, kind := range Table {
		rule := sarifRule{
			ID:               kind.Name,
			ShortDescription: sarifText{Text: kind.Name},
			FullDescription:  sarifText{Text: kind.When},
			Help:             sarifText{Text: kind.Remedy, Markdown: kind.When + "\n\n" + kind.Remedy},
		}
		rule.DefaultConfiguration.Level = kind.Severity
		run.Tool.Driver.Rules = append(run.Tool.Driver.Rules, rule)
	}
	for _, f := range r.Findings {
		run.Results = append(run.Results, sarifResult{
			RuleID:    f.Name,
			RuleIndex: slices.IndexFunc(Table, func(kind *Kind) bool { return kind.Name == f.Name }),
			Level:     f.Severity,
			Message:   sarifText{Text: sarifEscaper.Replace(f.Object.String() + ": " + f.Message + ". Remedy: " + f.Remedy + ".")},
			Locations: locations(f.File, f.Line),
		})
	}
	return indented(sarifLog{Schema: "https://json.schemastore.org/sarif-2.1.0.json", Version: "2.1.0", Runs: []sarifRun{run}})
}

// invocation has what was not read.
func (r Report) invocation() sarifInvocation {
	invocation := sarifInvocation{ExecutionSuccessful: r.Count(Failed) == 0, Notifications: []sarifNotification{}}
	levels := map[Status]string{PartlyRendered: "warning", NotCovered: "warning", Failed: "error"}
	for _, a := range r.Applications {
		if a.Status != Rendered {
			invocation.Notifications = append(invocation.Notifications, sarifNotification{
				Level:     levels[a.Status],
				Message:   sarifText{Text: sarifEscaper.Replace(string(a.Status) + ": " + a.String() + ": " + a.Reason)},
				Locations: locations(a.File, a.Line),
			})
		}
	}
	return invocation
}

func locations(file string, line int) []sarifLocation {
	var location sarifLocation
	location.PhysicalLocation.ArtifactLocation.URI = fileURI(file)
	location.PhysicalLocation.Region.StartLine = line
	return []sarifLocation{location}
}

// sarifEscaper keeps brackets in a message from being read as a link.
var sarifEscaper = strings.NewReplacer("[", `\[`, "]", `\]`)

func fileURI(file string) string {
	uri := url.URL{Path: filepath.ToSlash(file)}
	if filepath.IsAbs(file) {
		uri.Scheme = "file"
	}
	return uri.String()
}

package network

import (
	"encoding/xml"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
)

// LagText spells the edge's lags: "1 2 12".
func (e Edge) LagText() string {
	words := make([]string, len(e.Lags))
	for k, lag := range e.Lags {
		words[k] = strconv.Itoa(lag)
	}
	return strings.Join(words, " ")
}

// Sign returns 1 or −1 as the edge's weight is positive or negative, and 0 if it has none.
func (e Edge) Sign() int {
	if e.Strength == 0 {
		return 0
	}
	return int(math.Copysign(1, e.Strength))
}

// attribute is a named value of a node or an edge. The tags make it GraphML's data element.
type attribute struct {
	Key   string `xml:"key,attr"`
	Value string `xml:",chardata"`
}

// appendNumber adds a number, unless it is NaN.
func appendNumber(to []attribute, key string, v float64) []attribute {
	if math.IsNaN(v) {
		return to
	}
	return append(to, attribute{key, strconv.FormatFloat(v, 'g', -1, 64)})
}

func (e Edge) attributes() []attribute {
	all := []attribute{{"status", string(e.Status)}, {"sign", strconv.Itoa(e.Sign())}, {"lags", e.LagText()}}
	for k, v := range []float64{e.Weight, e.Strength, e.Stability, e.P, e.Q, e.Score} {
		all = appendNumber(all, edgeNumbers[k], v)
	}
	return all
}

// edgeNumbers avoids the name weight, which graph tools take for a positive length or attraction.
var edgeNumbers = [...]string{"coefficient", "strength", "stability", "p", "q", "score"}

// factorKeys returns the names of a node's attributes for each factor.
func (g *Graph) factorKeys() (keys []string) {
	for k, f := range g.Factors {
		keys = append(keys, fmt.Sprintf("factor%d_loading", k+1))
		for lag := range f.Weights {
			keys = append(keys, fmt.Sprintf("factor%d_weight_lag%d", k+1, lag+1))
		}
	}
	return keys
}

// nodeAttributes returns series i's name, then its value for each of the factorKeys.
func (g *Graph) nodeAttributes(i int, keys []string) []attribute {
	all := []attribute{{"label", g.Names[i]}}
	for _, f := range g.Factors {
		for _, values := range append([][]float64{f.Loadings}, f.Weights...) {
			all, keys = appendNumber(all, keys[0], values[i]), keys[1:]
		}
	}
	return all
}

// WriteGraphML writes the series and the Edges as GraphML. A node's label is its name, and it has
// attributes for its part in each factor. An edge's Weight is its attribute coefficient.
func (g *Graph) WriteGraphML(w io.Writer) error {
	type key struct {
		ID   string `xml:"id,attr"`
		For  string `xml:"for,attr"`
		Name string `xml:"attr.name,attr"`
		Type string `xml:"attr.type,attr"`
	}
	type element struct {
		ID     string      `xml:"id,attr,omitempty"`
		Source string      `xml:"source,attr,omitempty"`
		Target string      `xml:"target,attr,omitempty"`
		Data   []attribute `xml:"data"`
	}
	var document struct {
		XMLName xml.Name `xml:"http://graphml.graphdrawing.org/xmlns graphml"`
		Keys    []key    `xml:"key"`
		Graph   struct {
			Direction string    `xml:"edgedefault,attr"`
			Nodes     []element `xml:"node"`
			Edges     []element `xml:"edge"`
		} `xml:"graph"`
	}
	declare := func(owner, kind string, names ...string) {
		for _, name := range names {
			document.Keys = append(document.Keys, key{name, owner, name, kind})
		}
	}
	keys, graph := g.factorKeys(), &document.Graph
	declare("node", "string", "label")
	declare("node", "double", keys...)
	declare("edge", "string", "status", "lags")
	declare("edge", "int", "sign")
	declare("edge", "double", edgeNumbers[:]...)
	graph.Direction = "directed"
	if g.IsUndirected {
		graph.Direction = "undirected"
	}
	for i := range g.Names {
		graph.Nodes = append(graph.Nodes, element{ID: nodeID(i), Data: g.nodeAttributes(i, keys)})
	}
	for _, e := range g.Edges {
		graph.Edges = append(graph.Edges, element{Source: nodeID(e.From), Target: nodeID(e.To), Data: e.attributes()})
	}
	text, err := xml.MarshalIndent(document, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	return err
}

func nodeID(i int) string { return "n" + strconv.Itoa(i) }

// WriteDOT writes what WriteGraphML does, for Graphviz. Negative edges are red, and unconfirmed ones dashed.
func (g *Graph) WriteDOT(w io.Writer) error {
	// Graphviz reads backslashes and entities in a label, even a quoted one.
	escaper := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;", "\n", `\n`, "\r", `\r`, "\x00", "\uFFFD")
	var text strings.Builder
	statement := func(subject string, attributes []attribute) {
		list := make([]string, len(attributes))
		for k, a := range attributes {
			list[k] = a.Key + `="` + escaper.Replace(a.Value) + `"`
		}
		fmt.Fprintf(&text, "  %s [%s];\n", subject, strings.Join(list, ", "))
	}
	keys, kind, connector := g.factorKeys(), "digraph", " -> "
	if g.IsUndirected {
		kind, connector = "graph", " -- "
	}
	for i := range g.Names {
		statement(nodeID(i), g.nodeAttributes(i, keys))
	}
	for _, e := range g.Edges {
		attributes := e.attributes()
		if e.Sign() < 0 {
			attributes = append(attributes, attribute{"color", "red"})
		}
		if e.Status != Confirmed && !math.IsNaN(e.P) {
			attributes = append(attributes, attribute{"style", "dashed"})
		}
		statement(nodeID(e.From)+connector+nodeID(e.To), attributes)
	}
	_, err := fmt.Fprintf(w, "%s {\n%s}\n", kind, text.String())
	return err
}

package norm

// GroupLayout describes a norm that is a weighted sum of l2 norms of blocks. For each chain, each of its
// levels and each column class, one block consists of the chain's rows from that level on, in the class's columns.
// Its weight is the product of the chain's weight and the class's.
type GroupLayout struct {
	Chains        []Chain
	ColumnClasses []ColumnClass
}

// Chain is a set of rows with nested groups. A chain with one level is an ordinary group.
type Chain struct {
	Rows        []int // in order of level
	LevelStarts []int // the index in Rows of each level's first row, starting with 0
	Weight      float64
}

// ColumnClass is a set of columns that share their groups.
type ColumnClass struct {
	Columns []int
	Weight  float64
}

// grouped is the optional interface of a structure that has a GroupLayout.
type grouped interface {
	buildLayout(columnCount int) GroupLayout
}

// GetGroupLayout returns the layout of s for a matrix with columnCount columns, which lets a solver work
// on the nonzero groups alone. ok is false unless s is a [Group] or a [Hierarchy]. The layout is read-only.
func GetGroupLayout(s Structure, columnCount int) (layout GroupLayout, ok bool) {
	capability, ok := getCapability[grouped](s)
	if !ok {
		return GroupLayout{}, false
	}
	return capability.buildLayout(columnCount), true
}

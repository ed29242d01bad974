package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// readGroups reads a table whose first two columns are a series and its group, in either order. A header does no harm.
func (a *app) readGroups(ctx context.Context, path string) (map[string]string, error) {
	records, err := a.readRecords(ctx, path)
	if err != nil {
		return nil, err
	}
	groups, err := groupsOf(records, 0, 1)
	if err != nil {
		if swapped, other := groupsOf(records, 1, 0); other == nil {
			return swapped, nil
		}
	}
	return groups, about([]string{path}, err)
}

// groupsOf maps one column to another. Labels that differ only as typing does, in letter case,
// a final period or Unicode form, are one group under the first of those labels.
func groupsOf(records [][]string, nameAt, labelAt int) (map[string]string, error) {
	groups, spellings := map[string]string{}, map[string]string{}
	for _, record := range records {
		if len(record) < 2 {
			return nil, errors.New("each row needs a series and its group")
		}
		name, label := record[nameAt], record[labelAt]
		key := strings.ToLower(strings.TrimRight(norm.NFKC.String(label), ". "))
		if spellings[key] == "" {
			spellings[key] = label
		}
		if earlier, ok := groups[name]; ok && earlier != spellings[key] {
			return nil, fmt.Errorf("%q is in two groups, %s and %s", name, earlier, label)
		}
		groups[name] = spellings[key]
	}
	return groups, nil
}

package file_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/varfit/varfit/panel/file"
)

func ExampleRead() {
	const export = `Umsatz nach Monat

Datum;Nord;Süd
31.03.2024;1.204,5;98
29.02.2024;1.187,0;n/a
31.01.2024;1.150,2;91
`
	p, report, err := file.Read(context.Background(), []string{"-"}, file.Options{Stdin: strings.NewReader(export)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(p.Names, p.Label(0), p.Values.RawRowView(0))
	fmt.Println(p.Clock().Frequency(), p.Clock().Label(1))
	fmt.Println(strings.Join(report.Notes, "; "))
	// Output:
	// [Nord Süd] 2024-01-31 [1150.2 91]
	// monthly 2024-04-30
	// skipped 1 line above the table; reversed the rows, which were newest first
}

func ExampleTable_Write() {
	table := file.Table{Columns: []file.Column{
		file.Text("series", []string{"gdp", "cpi"}),
		file.Floats("forecast", []float64{2.5, 3.125}),
	}}
	if err := table.Write(os.Stdout, file.CSV); err != nil {
		log.Fatal(err)
	}
	// Output:
	// series,forecast
	// gdp,2.5
	// cpi,3.125
}

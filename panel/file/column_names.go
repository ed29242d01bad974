package file

import (
	"slices"
	"strings"
)

// Conventional column names, in lower case and without other characters than letters.
const (
	dateNames = "date dates datetime timestamp datum fecha data ds sasdate yearmonth yearmon yearquarter yearqtr yearweek period timeperiod " +
		"periodo período période periode perioden zeitraum refdate observationdate 日期 日付"
	yearNames      = "year yr yy yyyy jahr année annee año ano anno jaar år fy fyear fyearq fiscalyear wateryear isoyear epiyear mmwryear"
	quarterNames   = "quarter qtr fqtr quartal trimestre fiscalquarter"
	monthNames     = "month mon mo mm monat mois mes mês mese maand"
	halfNames      = "half halfyear semester semestre"
	weekNames      = "week wk ww weeknumber weekofyear woy isoweek epiweek mmwrweek fiscalweek kw semana semaine"
	dekadNames     = "dekad dekade dek decade décade decada década"
	dayNames       = "day dy dd dayofmonth tag jour dia giorno dag"
	hourNames      = "hour hr hh hourending hourbeginning hourofday stunde heure hora ora"
	dayOfYearNames = "doy dayofyear yday jday julianday"
	countNames     = "time times index step timestep timepoint obs observation row frame sample tick epoch zeit temps"
	partNames      = "quarter qtr fqtr month mon mo monat mois mes week weeknumber weekofyear isoweek epiweek day dy dayofmonth doy dayofyear hour hr minute second weekday dayofweek wday mnth"
	// These may well name a real series, so they count only for a column that moves evenly.
	vagueNames = "t x n i id no nr idx v record"

	runNames        = "subject subj sub participant patient run trial session replicate rep episode experiment"
	identifierNames = "id uniqueid series seriesid seriesname variable channel ticker symbol permno gvkey fips " +
		"item itemid sku product productid store storeid storenbr shop dept station stationid stn site sensor country region"
	// dimensionNames are the usual dimensions of a statistical office's long table.
	dimensionNames = "location indicator measure frequency freq geo refarea"
)

// isDateName reports whether a name, as extractLetters gives it, says that its column holds dates: date, yyyyq.
func isDateName(name string) bool {
	return isAmong(name, dateNames) || strings.HasPrefix(name, "yy") && strings.Trim(name, "ymdqwh") == "" && strings.Trim(name, "y") != ""
}

// isPartName reports whether a name, as extractLetters gives it, is among names, perhaps with a qualifier: calmonth, weekno.
func isPartName(name, names string) bool {
	if isAmong(name, names) {
		return true
	}
	for _, part := range []string{"year", "quarter", "month", "week", "day", "hour", "minute", "period"} {
		if prefix, suffix, found := strings.Cut(name, part); found && isAmong(part, names) {
			return (prefix == "" || isAmong(prefix, "calendar cal fiscal report reference ref")) && (suffix == "" || isAmong(suffix, "code number num no nr id key name"))
		}
	}
	return false
}

func isTimeName(name string) bool {
	name = extractLetters(name)
	return isDateName(name) || isAmong(name, yearNames) || isAmong(name, countNames) || isAmong(name, partNames)
}

// isIndexLabel reports whether the label of a header row names the index, so that the row names the series.
func isIndexLabel(label string) bool { return label == "t" || isTimeName(label) }

func isPeriodName(name string) bool {
	return isAmong(extractLetters(name), monthNames+" "+quarterNames)
}

// mentionsTime reports whether a name is like trade_date or "Time (s)".
func mentionsTime(name string) bool {
	return slices.ContainsFunc(splitWords(name), func(word string) bool {
		return strings.HasSuffix(word, "date") || isAmong(word, "time timestamp datetime")
	})
}

// isSecondaryDateName reports whether a name is that of a date other than the observation's, such as "LAST UPDATE".
func isSecondaryDateName(name string) bool {
	return containsWord(name, "update updated lastupdate lastupdated release released published publication vintage realtime revised revision "+
		"modified retrieved extracted downloaded expiry expiration maturity birth")
}

// isAttributeLabel reports whether the label of a header row says that the row describes the series, and does not name them.
func isAttributeLabel(label string) bool {
	return isSecondaryDateName(label) || containsWord(label, "unit units preunit einheit dimension multiplier scale currency decimals dezimalstellen "+
		"stand source quelle frequency type collection start end obs note notes comment bemerkung weight weights base")
}

// isSiteAttributeName reports whether a name is that of a station's coordinate or code.
func isSiteAttributeName(name string) bool {
	return containsWord(name, "lat latitude lon lng longitude elevation altitude no code") || strings.HasSuffix(extractLetters(name), "id")
}

// isSeriesIDLabel reports whether the label of a header row says that the row has the series' codes.
func isSeriesIDLabel(label string) bool {
	return isAmong(extractLetters(label), "seriesid seriescode serieskey cdid mnemonic uniqueidentifier")
}

func containsWord(name, wordList string) bool {
	return slices.ContainsFunc(splitWords(name), func(word string) bool { return isAmong(word, wordList) })
}

"""Converts the labels that the executable prints to the date type of the caller's data."""

import datetime
import re
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa

YEAR_PATTERN = r"\d{4}"
DATE_PATTERN = r"\d{4}( Q[1-4]|-\d\d(-\d\d([ T]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)?)?)?)"
OFFSET_PATTERN = r":\d\d(?:\.\d+)?([+-]\d\d:\d\d)$"
NUMBER_PATTERN = r"-?\d+(\.\d+)?"


@dataclass(frozen=True)
class DateType:
    """The time zone of the caller's timestamps, or the frequency of its periods, or that its times are durations."""

    zone: datetime.tzinfo | str | None = None
    period_frequency: str | None = None
    is_duration: bool = False

    def parse_labels(self, labels: pd.Series) -> pd.Series:
        """Return labels as dates, or as numbers if the data is undated. Any other text is returned unchanged."""
        codes, unique_labels = pd.factorize(labels.array)
        texts = unique_labels.tolist()
        if "" in texts:
            return self.parse_labels(labels.where(labels != ""))
        pattern = f"{DATE_PATTERN}|{YEAR_PATTERN}" if self.period_frequency else DATE_PATTERN
        if all(re.fullmatch(pattern, text) for text in texts):
            values = self._parse_dates([text.replace(" Q", "Q").removesuffix("Z") for text in texts])
        elif all(re.fullmatch(NUMBER_PATTERN, text) for text in texts):
            values = pd.Index(pd.to_numeric(texts))
            if self.is_duration:
                values = pd.to_timedelta(values, unit="s")
        else:
            return labels
        return pd.Series(values.array.take(codes, allow_fill=True), index=labels.index, name=labels.name)

    def _parse_dates(self, texts: list[str]) -> pd.Index:
        if self.period_frequency:
            return pd.PeriodIndex(texts, freq=self.period_frequency)
        offsets = {offset for text in texts for offset in re.findall(OFFSET_PATTERN, text)}
        if offsets:
            instants = pd.DatetimeIndex(pd.to_datetime(texts, format="ISO8601", utc=True))
            return instants.tz_convert(self.zone or (offsets.pop() if len(offsets) == 1 else "UTC"))
        return pd.DatetimeIndex(texts).tz_localize(self.zone, ambiguous=True, nonexistent="shift_forward")


def get_date_type(frame: pd.DataFrame) -> DateType:
    """Return the date type of the first index level or column of frame that holds dates."""
    index_types = list(frame.index.dtypes) if isinstance(frame.index, pd.MultiIndex) else [frame.index.dtype]
    for data_type in dict.fromkeys([*index_types, *frame.dtypes.tolist()]):
        if isinstance(data_type, pd.DatetimeTZDtype):
            return DateType(zone=data_type.tz)
        if isinstance(data_type, pd.ArrowDtype) and pa.types.is_timestamp(data_type.pyarrow_dtype):
            return DateType(zone=data_type.pyarrow_dtype.tz)
        if isinstance(data_type, pd.PeriodDtype):
            return DateType(period_frequency=data_type.name.removeprefix("period[").removesuffix("]"))
    return DateType(is_duration=isinstance(frame.index, pd.TimedeltaIndex))

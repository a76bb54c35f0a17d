"""From bytes in any tabular format to a `Table`, through Arrow, pandas, openpyxl and DuckDB."""

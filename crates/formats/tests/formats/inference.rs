//! Files that no table describes.

use skep_formats::Format;
use skep_types::Result;

use crate::files::{format, printed, read, settings, write};
use crate::round_trip::sample;

/// The columns, and then the rows of all the files.
fn query(contents: &[&[u8]], options: &[(&str, &str)]) -> Result<Vec<String>> {
    let folder = tempfile::tempdir().unwrap();
    let paths: Vec<_> = (0..contents.len()).map(|at| folder.path().join(at.to_string())).collect();
    paths.iter().zip(contents).for_each(|(path, content)| std::fs::write(path, content).unwrap());
    let (format, columns) = Format::infer(&paths, &settings(options))?;
    let mut lines = vec![
        columns.iter().map(|column| format!("{}:{}", column.name, column.data_type)).collect::<Vec<_>>().join(","),
    ];
    paths.iter().try_for_each(|path| printed(path, &format, &columns).map(|rows| lines.extend(rows))).map(|()| lines)
}

#[test]
fn one_table_as_people_save_it() {
    let utf16: Vec<u8> =
        "\u{feff}id\tname\tprice\n1\ta,b\t1.5\n2\té\t\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let contents = [
        "id,name,price\n1,\"a,b\",1.5\n2,é,\n",
        "\u{feff}ID , Name,Price\r\n1,\"a,b\",1.5\r\n\r\n2,é,NA",
        "sep=;\nid;name;price\n1;a,b;1,5\n2;é;\n",
        "Sales report\nmade today,,\n,,\nid,name,price\n1,\"a,b\",1.5\n,,\n2,é,\n",
        "# exported\nid|name|price|\n1|a,b|1.5|\n2|é||\n",
        "```csv\nid,name,price\n1,\"a,b\",$1.50\n2,é,\n```\n",
        "id;name;price\n1;a,b;1,5 €\n2;é;\n",
        "// exported\n{\"id\":1,\"name\":\"a,b\",\"price\":1.5}\n{\"id\":2,\"name\":\"é\",}\n",
        "{\"id\":1,\"Name\":\"a,b\",\"price\":1.5}\n\n{\"name\":\"\\u00e9\",\"id\":2}\n",
        "[\n {\"id\": 1, \"name\": \"a,b\", \"price\": 1.5},\n {\"id\": 2,\n \"name\": \"é\", \"price\": null}\n]",
    ];
    for content in contents.map(str::as_bytes).into_iter().chain([&utf16[..]]) {
        let expected = ["id:bigint,name:string,price:double", "1|a,b|1.5", "2|é|NULL"];
        assert_eq!(query(&[content], &[]).unwrap(), expected, "{}", content.escape_ascii());
    }
}

#[test]
fn only_unambiguous_values_get_a_type() {
    let content = b"zip;big;day;other;at;amount;on\n01234;12345678901234567890;2024-02-29;01/02/2024;2024-01-01 10:30;1,234;TRUE\n";
    assert_eq!(
        query(&[content], &[]).unwrap(),
        [
            "zip:string,big:decimal(38,0),day:date,other:string,at:timestamp,amount:string,on:boolean",
            "01234|12345678901234567890|2024-02-29|01/02/2024|2024-01-01 10:30:00|1,234|true"
        ]
    );
    assert_eq!(query(&[b"1,a\n2,b\n"], &[]).unwrap(), ["_c0:bigint,_c1:string", "1|a", "2|b"]);
    assert_eq!(query(&[b"x,a\n"], &[("skep.csv.header", "false")]).unwrap(), ["_c0:string,_c1:string", "x|a"]);
}

#[test]
fn numbers_as_spreadsheets_show_them() {
    let content = "us;eu;sign;address;day\n1,234.5;1.234,5;(2.5);192.168.100.200;2024/01/31\n7;1.000;\u{2212}1;100.100.100.100;\n";
    assert_eq!(
        query(&[content.as_bytes()], &[]).unwrap(),
        [
            "us:double,eu:double,sign:double,address:string,day:date",
            "1234.5|1234.5|-2.5|192.168.100.200|2024-01-31",
            "7.0|1000.0|-1.0|100.100.100.100|NULL"
        ]
    );
}

#[test]
fn other_columns_settle_the_decimal_mark() {
    let lines = |content: &str| query(&[content.as_bytes()], &[]).unwrap();
    assert_eq!(lines("a;b\n0,5;1.200\n"), ["a:double,b:bigint", "0.5|1200"]);
    assert_eq!(lines("a;b\n0,5;1,200\n"), ["a:double,b:double", "0.5|1.2"]);
    assert_eq!(lines("a;b\n0.5;1,200\n"), ["a:double,b:bigint", "0.5|1200"]);
    assert_eq!(lines("a;b\n0.5;1.200\n"), ["a:double,b:double", "0.5|1.2"]);
    assert_eq!(lines("a;b;c\n0.5;0,5;1.200\n"), ["a:double,b:double,c:string", "0.5|0.5|1.200"]);
    assert_eq!(lines("a,b\n$1,$1\n-$2,€2\n"), ["a:bigint,b:string", "1|$1", "-2|€2"]);
}

#[test]
fn rows_of_units_and_totals_need_a_decision() {
    let content = b"name,mass\n,kg\nTotal,1\nb,2\nTotal,3\n\n";
    let (units, totals) = ("skep.csv.units.row", "skep.csv.totals.row");
    let refusal = |options: &[(&str, &str)]| query(&[content], options).unwrap_err().to_string();
    assert!(refusal(&[]).contains("line 2: it looks like a row of units"));
    assert!(refusal(&[(units, "true")]).contains("line 5: it looks like a row of totals"));
    assert_eq!(
        query(&[content], &[(units, "true"), (totals, "true")]).unwrap(),
        ["name:string,mass:bigint", "Total|1", "b|2"]
    );
    assert_eq!(
        query(&[content], &[(units, "false"), (totals, "false")]).unwrap()[1..],
        ["NULL|kg", "Total|1", "b|2", "Total|3"]
    );
}

#[test]
fn json_as_python_writes_it() {
    let content = br#"{"x":NaN,"s":"NaN \" // ,}"}
// a remark
{"x":-Infinity}
{"x":1}"#;
    assert_eq!(
        query(&[content], &[]).unwrap(),
        ["x:double,s:string", r#"NaN|NaN " // ,}"#, "-Infinity|NULL", "1.0|NULL"]
    );
}

#[test]
fn files_are_united_by_column_name() {
    assert_eq!(
        query(&[b"a,b\n1,x\n", b"c;a\ny;2.5\n"], &[]).unwrap(),
        ["a:double,b:string,c:string", "1.0|x|NULL", "2.5|NULL|y"]
    );
    assert_eq!(
        query(&[br#"{"a":{"x":[1]},"b":1}"#, br#"{"a":{"y":true},"b":"two"}"#], &[]).unwrap(),
        ["a:struct<x:array<bigint>,y:boolean>,b:string", r#"{"x":[1],"y":null}|1"#, r#"{"x":null,"y":true}|two"#]
    );
}

#[test]
fn what_cannot_be_read_is_refused_with_its_place() {
    let refusal = |content: &[u8]| query(&[content], &[]).unwrap_err().to_string();
    assert!(refusal(b"a,b\n1,2\n3,4\n5,6,7\n").contains("line 4: it has 3 fields"));
    assert!(refusal(b"a,b\n1,M\xfcller\n").contains("line 2: it is not UTF-8"));
    assert!(refusal(b"{\"a\":1}\n{\"a\":}\n").contains("line 2"));
    assert_eq!(query(&[b"a,b\n1,M\xfcller\n"], &[("skep.csv.encoding", "latin1")]).unwrap()[1], "1|Müller");
}

#[test]
fn self_describing_files() {
    for name in ["parquet", "orc", "avro"] {
        let (folder, (columns, rows)) = (tempfile::tempdir().unwrap(), sample(name, 50));
        let path = write(folder.path(), &format(name, &[]), &columns, &rows).unwrap();
        let (inferred, found) = Format::infer(&[&path], &settings(&[])).unwrap();
        assert_eq!(found[13..], columns[13..], "{name}");
        assert!(read(&path, &inferred, &found).unwrap() == rows, "{name}");
    }
}

//! Reads the names for a denylist: a list, a contacts export, or folders of pages.
//!
//! Errors give a line number and never the line, which is private.

use std::fs;
use std::path::Path;

use super::lexicon::{self, Class};
use super::placeholder;
use super::words::fold_phrase;
use crate::Error;
use crate::file::{self, ReadError};

/// What a source says about one of its names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// A line of a list: matched as written.
    Listed,
    /// Also matched by given name or surname alone.
    Person,
    Company,
}

pub(super) type Names = Vec<(String, Role)>;

pub(super) fn from_text(path: &Path, text: &str) -> Result<Names, Error> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    if text.trim_start().get(..11).is_some_and(|start| start.eq_ignore_ascii_case("BEGIN:VCARD")) {
        Ok(from_vcards(text))
    } else if extension == "json" || text.trim_start().starts_with("[\"") {
        let names: Vec<String> = serde_json::from_str(text).map_err(|error| {
            let remedy = "Write one array of names, or save the list as CSV or with one name a line.";
            Error::invalid(path, error.line() as u32, "this denylist is not a JSON array of strings", remedy)
        })?;
        Ok(names.into_iter().map(|name| (name, Role::Listed)).collect())
    } else if extension == "csv" || extension == "tsv" || has_headings(text) {
        from_table(path, text)
    } else {
        let lines = text.split(['\n', '\r']).map(str::trim).filter(|line| !line.starts_with('#'));
        Ok(lines.flat_map(from_line).collect())
    }
}

const SEPARATORS: [char; 5] = [',', ';', '\t', '，', '、'];

fn has_headings(text: &str) -> bool {
    let first = text.trim_start().lines().next().unwrap_or_default();
    !first.starts_with('#')
        && first.contains(SEPARATORS)
        && first.split(SEPARATORS).any(|cell| column(cell).is_some())
}

/// A line with commas is "Surname, Given" or several names, so each piece that is no ordinary word counts too.
fn from_line(line: &str) -> impl Iterator<Item = (String, Role)> {
    let is_distinctive = |piece: &&str| {
        let phrase = fold_phrase(piece);
        phrase.chars().count() > 2 && !lexicon::classify(&phrase).has(Class::WORD | Class::LEGAL)
    };
    let pieces = line.split(SEPARATORS).filter(move |piece| piece.len() < line.len()).filter(is_distinctive);
    [line].into_iter().chain(pieces).map(|name| (name.to_owned(), Role::Listed))
}

/// The page names in `folder`, if it is `people/` or `companies/`, or else in those two under it.
pub(super) fn from_pages(folder: &Path) -> Result<Names, Error> {
    let mut names = Names::new();
    let own_name = file::name(&file::real(folder));
    for (name, role) in [("people", Role::Person), ("companies", Role::Company)] {
        let pages = if own_name.eq_ignore_ascii_case(name) { folder.to_owned() } else { folder.join(name) };
        if pages.is_dir() {
            add_pages(&pages, role, &mut names)?;
        }
    }
    Ok(names)
}

fn add_pages(folder: &Path, role: Role, names: &mut Names) -> Result<(), Error> {
    let unreadable = |error| Error::Read { path: folder.to_owned(), source: ReadError::Io(error) };
    for entry in fs::read_dir(folder).map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        let path = entry.path();
        let name = file::name(&path);
        if name.starts_with(['.', '_']) {
            continue;
        }
        // `file_type` does not follow links, so a loop of them ends here.
        if entry.file_type().map_err(unreadable)?.is_dir() {
            if ["index.md", "README.md"].iter().any(|page| path.join(page).is_file()) {
                names.push((name, role));
            } else {
                add_pages(&path, role, names)?;
            }
        } else if let Some((page, "md" | "mdx" | "markdown" | "txt" | "org")) = name.rsplit_once('.') {
            let is_scaffolding = ["readme", "index", "template", "resolver"].contains(&&*page.to_lowercase());
            if !is_scaffolding && !placeholder::is_builtin(page) {
                names.push((page.to_owned(), role));
            }
        }
    }
    Ok(())
}

#[derive(Clone, Copy, PartialEq)]
enum Column {
    Full,
    Given,
    Family,
    Company,
}

/// The headings of contact exports, in the languages that they most often come in.
const HEADINGS: [(Column, &str); 4] = [
    (Column::Full, "name names fullname displayname contact contactname person nickname 姓名 氏名 名前 이름"),
    (Column::Given, "first firstname givenname forename vorname prénom prenom nombre nome voornaam имя 名"),
    (
        Column::Family,
        "last lastname familyname surname nachname nom nomdefamille apellido apellidos cognome sobrenome achternaam фамилия 姓 성",
    ),
    (
        Column::Company,
        "company companyname organization organisation organizationname org employer accountname firma unternehmen société entreprise empresa azienda bedrijf организация 公司 会社 会社名 회사",
    ),
];

fn column(heading: &str) -> Option<Column> {
    let letters = heading.chars().filter(|c| c.is_alphabetic()).collect::<String>().to_lowercase();
    HEADINGS
        .iter()
        .find(|(_, known)| known.split(' ').any(|known| known == letters))
        .map(|(column, _)| *column)
}

fn from_table(path: &Path, text: &str) -> Result<Names, Error> {
    let start: Vec<&str> = text.lines().take(5).collect();
    let uses = |delimiter: &u8| start.iter().map(|line| line.matches(char::from(*delimiter)).count()).max();
    let delimiter = [b'\t', b';', b','].into_iter().max_by_key(uses).unwrap_or(b',');
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    // With flexible rows and valid UTF-8 in memory, the reader has no way to fail.
    let rows: Vec<_> = reader.records().flatten().collect();
    // Some exports put a few lines of notes above the headings.
    let Some(heading) = rows.iter().take(5).position(|row| row.iter().any(|cell| column(cell).is_some()))
    else {
        if rows.iter().all(|row| row.len() == 1) {
            return Ok(rows.iter().flatten().map(|name| (name.to_owned(), Role::Listed)).collect());
        }
        return Err(Error::invalid(
            path,
            1,
            "no column of this denylist holds names",
            "Start it with a row of headings that has Name, First Name and Last Name, or Company.",
        ));
    };
    let columns: Vec<_> = rows[heading].iter().map(column).collect();
    let mut names = Names::new();
    for row in &rows[heading + 1..] {
        let cells = |wanted| {
            let cells = row.iter().zip(&columns);
            cells.filter(move |(_, column)| **column == Some(wanted)).map(|(cell, _)| cell.to_owned())
        };
        let given_then_family: Vec<String> = cells(Column::Given).chain(cells(Column::Family)).collect();
        names.push((given_then_family.join(" "), Role::Person));
        names.extend(cells(Column::Full).map(|name| (name, Role::Person)));
        names.extend(cells(Column::Company).map(|name| (name, Role::Company)));
    }
    Ok(names)
}

fn from_vcards(text: &str) -> Names {
    let mut names = Names::new();
    for property in unfolded(text) {
        let Some((head, value)) = property.split_once(':') else { continue };
        let head = head.to_ascii_uppercase();
        let value = if head.contains("QUOTED-PRINTABLE") { unquoted(value) } else { value.to_owned() };
        // Punctuation in a name is not matched, so an escaped separator can become a space.
        let value = value.replace("\\;", " ").replace("\\,", " ").replace("\\n", " ");
        let mut fields = value.split(';');
        let first = fields.next().unwrap_or("");
        match head.split(';').next().and_then(|name| name.rsplit('.').next()) {
            Some("FN") => names.push((first.to_owned(), Role::Person)),
            Some("N") => names.push((format!("{} {first}", fields.next().unwrap_or("")), Role::Person)),
            Some("NICKNAME") => names.extend(first.split(',').map(|name| (name.to_owned(), Role::Person))),
            Some("ORG") => names.push((first.to_owned(), Role::Company)),
            _ => {}
        }
    }
    names
}

/// A vCard's properties, each on one line.
fn unfolded(text: &str) -> Vec<String> {
    let mut properties: Vec<String> = Vec::new();
    let mut is_quoted = false;
    for line in text.split(['\n', '\r']).filter(|line| !line.is_empty()) {
        match properties.last_mut() {
            Some(last) if is_quoted && last.ends_with('=') => {
                last.pop();
                last.push_str(line);
            }
            Some(last) if line.starts_with([' ', '\t']) => last.push_str(&line[1..]),
            _ => {
                is_quoted = line.to_ascii_uppercase().contains("QUOTED-PRINTABLE");
                properties.push(line.to_owned());
            }
        }
    }
    properties
}

/// Decodes quoted-printable text, which Android uses for every name outside ASCII.
fn unquoted(value: &str) -> String {
    let mut parts = value.split('=');
    let mut bytes = parts.next().unwrap_or("").as_bytes().to_vec();
    for part in parts {
        let byte = part.get(..2).and_then(|hex| u8::from_str_radix(hex, 16).ok());
        bytes.extend(byte);
        bytes.extend(&part.as_bytes()[if byte.is_some() { 2 } else { 0 }..]);
    }
    file::decode(bytes).map(|decoded| decoded.text).unwrap_or_default()
}

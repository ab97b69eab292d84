//! The `bm25` and `fuzzy` routers, through the binary.

use crate::common::{Library, column, outcomes};
use serde_json::Value;

const ROUTERS: [&str; 2] = ["bm25", "fuzzy"];
const RUN: [&str; 5] = ["run", "--router", "bm25,fuzzy", "--privacy", "off"];

fn two_skills() -> Library {
    let library = Library::empty();
    library.skill("weather", "Get the forecast for a city: rain, wind and temperature.", &[]);
    library.skill(
        "flight-tracker",
        "Follow a plane in any city and tell when it lands. Use when you need help with a delay.",
        &["what is my flight status", "can you track my flight"],
    );
    library
}

/// Adds skills about other things, with words of skewed frequency.
fn add_filler(library: &Library, skills: usize) {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut words =
        |count| (0..count).map(|_| format!("z{} ", (rng.f32().powi(3) * 2000.0) as u32)).collect::<String>();
    for skill in 0..skills {
        library.skill(&format!("filler-{skill}"), &words(12), &[&format!("what is my {}", words(2))]);
    }
}

fn replay(library: &Library, cases: &[(&str, &str)]) -> Value {
    library.cases(cases).json(&RUN)
}

fn result<'a>(record: &'a Value, case: usize, router: &str) -> &'a Value {
    &record["cases"][case]["results"][router]
}

fn scores(result: &Value) -> Vec<f64> {
    column(&result["ranking"], "score").into_iter().map(|score| score.as_f64().unwrap()).collect()
}

#[track_caller]
fn assert_all_pass(library: &Library, routers: &[&str], cases: &[(&str, &str)]) {
    let record = replay(library, cases);
    for router in routers {
        for (case, (intent, _)) in cases.iter().enumerate() {
            let result = result(&record, case, router);
            assert_eq!(result["outcome"], "pass", "{router} on {intent:?}: {result}");
        }
    }
}

const SMALL_TALK: [(&str, &str); 7] = [
    ("good morning", ""),
    ("how are you today?", ""),
    ("can you help me with this", ""),
    ("what is the meaning of life", ""),
    ("tell me a joke", ""),
    ("asdf qwerty zxcvb", ""),
    ("🙂 ?!", ""),
];

#[test]
fn one_telling_word_fires_in_a_library_of_two() {
    let cases = [
        ("weather", "weather"),
        ("will it rain in Paris tomorrow?", "weather"),
        ("when does my flight land", "flight-tracker"),
    ];
    assert_all_pass(&two_skills(), &ROUTERS, &cases);
}

#[test]
fn a_library_of_one_fires_and_abstains() {
    let library = Library::empty();
    library.skill("weather", "Get the forecast for a city.", &[]);
    assert_all_pass(&library, &ROUTERS, &[("forecast for Paris", "weather"), ("tell me a joke", "")]);
}

#[test]
fn a_word_that_every_skill_has_still_scores_above_zero() {
    let record = replay(&two_skills(), &[("city", "")]);
    for router in ROUTERS {
        let scores = scores(result(&record, 0, router));
        assert!(scores.len() == 2 && scores.iter().all(|score| *score > 0.0), "{router}: {scores:?}");
    }
}

#[test]
fn the_threshold_holds_for_any_length_of_intent_and_size_of_library() {
    let chatter =
        "sorry to bother, my cousin and her two kids are visiting after many years abroad, ".repeat(6);
    let (long, long_null) = (format!("{chatter} so track my flight"), format!("{chatter} what is my name"));
    let requests = [
        ("track my flight", "flight-tracker"),
        (&long, "flight-tracker"),
        ("rain forecast", "weather"),
        (&long_null, ""),
    ];
    for filler in [0, 30, 1000] {
        let library = two_skills();
        add_filler(&library, filler);
        assert_all_pass(&library, &ROUTERS, &[&requests[..], &SMALL_TALK].concat());
    }
}

#[test]
fn a_trigger_made_of_grammar_fires_only_when_it_is_the_request() {
    let library = two_skills();
    library.skill("capabilities", "List the features.", &["what can you do"]);
    let cases = [("What can you do?", "capabilities"), ("what can you do about noisy neighbours", "")];
    assert_all_pass(&library, &ROUTERS, &cases);
}

#[test]
fn forms_of_a_word_match() {
    assert_all_pass(
        &two_skills(),
        &ROUTERS,
        &[("is it raining", "weather"), ("delayed landings", "flight-tracker")],
    );
}

#[test]
fn query_syntax_is_text() {
    let intents = [
        "rain wind status",
        "\"rain wind\" status",
        "\"rain: wind status",
        "-rain -wind +status",
        "(rain* wind~ [status^",
        "rain and not wind or status",
        "rain AND NOT wind OR status",
    ];
    let record = replay(&two_skills(), &intents.map(|intent| (intent, "weather")));
    for router in ROUTERS {
        assert_eq!(outcomes(&record, router), ["pass"; 7]);
        let ranking = |case| &result(&record, case, router)["ranking"];
        (1..5).for_each(|case| assert_eq!(ranking(case), ranking(0), "{router} on {}", intents[case]));
        assert_eq!(ranking(5), ranking(6));
    }
}

#[test]
fn chinese_japanese_and_korean_match_inside_sentences() {
    let library = Library::empty();
    library.skill("gift", "推荐礼物给朋友和家人", &["선물 추천"]);
    library.skill("weather", "查询城市的天气预报", &["明日の天気", "날씨 알려줘"]);
    let cases = [
        ("我想给妈妈买个礼物", "gift"),
        ("北京天气怎么样", "weather"),
        ("天汽预报", "weather"),
        ("친구 생일 선물을 추천해줘", "gift"),
        ("내일 날씨는 어때", "weather"),
        ("東京の天気を教えてください", "weather"),
        ("你好，你是谁", ""),
        ("今天我很开心", ""),
        ("안녕하세요", ""),
        ("こんにちは", ""),
    ];
    assert_all_pass(&library, &ROUTERS, &cases);
}

#[test]
fn fuzzy_reads_through_any_one_swap_drop_or_doubling() {
    let mut cases = Vec::new();
    for (word, skill) in [
        ("plane", "flight-tracker"),
        ("weather", "weather"),
        ("temperature", "weather"),
        ("погода", "погода"),
    ] {
        let letters: Vec<char> = word.chars().collect();
        for at in 0..letters.len() {
            let mut typos = [letters.clone(), letters.clone(), letters.clone()];
            typos[0].swap(at, at.saturating_sub(1));
            typos[1].remove(at);
            typos[2].insert(at, letters[at]);
            cases.extend(typos.map(|typo| (String::from_iter(typo), skill)));
        }
    }
    let library = two_skills();
    library.skill("погода", "Прогноз на завтра.", &[]);
    let record =
        replay(&library, &cases.iter().map(|(typo, skill)| (typo.as_str(), *skill)).collect::<Vec<_>>());
    for (case, (typo, _)) in cases.iter().enumerate() {
        assert_eq!(result(&record, case, "fuzzy")["rank"], 1, "{typo}");
    }
}

#[test]
fn fuzzy_fires_on_typos_that_bm25_misses() {
    let record =
        replay(&two_skills(), &[("wether forcast", "weather"), ("trakc the fligth", "flight-tracker")]);
    assert_eq!(outcomes(&record, "fuzzy"), ["pass", "pass"]);
    assert_eq!(outcomes(&record, "bm25"), ["missed", "missed"]);
}

#[test]
fn fuzzy_takes_no_rhyme_or_other_number_for_a_typo() {
    let library = two_skills();
    library.skill("lamp", "Dim the light of model 20451.", &["light"]);
    assert_all_pass(&library, &["fuzzy"], &[("good night", ""), ("20415", ""), ("20451", "lamp")]);
}

#[test]
fn fuzzy_ignores_word_order() {
    let mut words = ["track", "my", "fligth", "in", "the", "rain", "and", "wind", "status"];
    let mut rng = fastrand::Rng::with_seed(1);
    let intents = [(); 10].map(|()| {
        rng.shuffle(&mut words);
        words.join(" ")
    });
    let record = replay(&two_skills(), &intents.each_ref().map(|intent| (intent.as_str(), "flight-tracker")));
    assert_eq!(outcomes(&record, "fuzzy"), ["pass"; 10]);
    (1..10).for_each(|case| assert_eq!(result(&record, case, "fuzzy"), result(&record, 0, "fuzzy")));
}

#[test]
fn a_clause_that_turns_requests_away_attracts_none() {
    let library = Library::empty();
    library.skill(
        "slides",
        "Build presentations. Not for spreadsheets. Do not use when editing invoices.",
        &[],
    );
    library.skill("mail", "Draft replies.", &[]);
    let record =
        replay(&library, &[("spreadsheets", ""), ("editing invoices", ""), ("a presentation", "slides")]);
    for router in ROUTERS {
        assert_eq!(outcomes(&record, router), ["pass"; 3]);
        assert!((0..2).all(|case| scores(result(&record, case, router)).is_empty()));
    }
}

#[test]
fn a_redirect_counts_for_the_skill_that_it_names() {
    let library = Library::empty();
    library.skill("slides", "Build decks. For pivot tables use sheet-editor; for envelopes→letters.", &[]);
    library.skill("sheet-editor", "Edit workbooks.", &[]).skill("letters", "Draft mail.", &[]);
    let cases = [("make pivot tables", "sheet-editor"), ("print envelopes", "letters"), ("a deck", "slides")];
    assert_all_pass(&library, &ROUTERS, &cases);
}

#[test]
fn a_bare_name_in_a_redirect_means_the_skill_of_the_same_plugin() {
    let library = Library::empty();
    let plugins = r#"[{"name": "chat", "source": "./chat"}, {"name": "mail", "source": "./mail"}]"#;
    library.write(
        ".claude-plugin/marketplace.json",
        format!(r#"{{"name": "m", "owner": {{"name": "o"}}, "plugins": {plugins}}}"#),
    );
    for (folder, description) in [
        ("chat/skills/setup", "Joins a workspace."),
        ("mail/skills/setup", "Adds an account."),
        ("mail/skills/send", "Sends letters. For passwords, use setup."),
    ] {
        library.write(&format!("{folder}/SKILL.md"), format!("---\ndescription: {description}\n---\n"));
    }
    library.cases(&[("change my password", "mail:setup")]);
    let record = library.json(&[&RUN[..], &["--runtime", "claude-code"]].concat());
    assert_eq!(ROUTERS.map(|router| outcomes(&record, router)), [["pass"], ["pass"]]);
}

#[test]
fn what_a_request_refuses_attracts_nothing_but_a_complaint_does() {
    let library = Library::empty();
    library.skill("refactor", "Refactor code into smaller modules.", &["refactor"]);
    library.skill("review", "Review a change.", &["review"]);
    library.skill("focus", "Silence alerts.", &["do not disturb"]);
    library.skill("doctor", "Find why a build does not start.", &["start"]);
    library.cases(&[
        ("do not refactor the code into smaller modules, just review it", "review"),
        ("review this without a refactor into smaller modules", "review"),
        ("don't refactor", ""),
        ("don't forget to refactor", "refactor"),
        ("the build does not start", "doctor"),
        ("my builds compile but don't start", "doctor"),
        ("do not disturb", "focus"),
    ]);
    let record = library.json(&["run", "--router", "trigger,bm25,fuzzy,gbrain", "--privacy", "off"]);
    for router in ["trigger", "bm25", "fuzzy"] {
        assert_eq!(outcomes(&record, router), ["pass"; 7], "{router}");
    }
    assert_eq!(outcomes(&record, "gbrain")[2], "false_positive");
}

#[test]
fn each_skill_is_read_in_its_own_language() {
    let library = Library::empty();
    library.skill("garten", "Plant die Beete für den Garten und sagt, wann man mit dem Gießen beginnt.", &[]);
    library.skill("vertrag", "Prüft Kündigungen.", &[]);
    let german = [("schau für mich auf die Kündigung", "vertrag"), ("und was ist mit dem Rest für die", "")];
    assert_all_pass(&library, &ROUTERS, &german);
    library.skill("shop", "Find the hat that fits when planning an outfit.", &[]);
    assert_all_pass(
        &library,
        &ROUTERS,
        &[("a hat", "shop"), ("my plans for outfits", "shop"), ("eine Kündigung", "vertrag")],
    );
}

#[test]
fn a_setting_names_the_language_of_a_library_too_terse_to_tell() {
    let library = Library::empty();
    library.skill("uno", "Traducir documentos.", &[]).skill("dos", "Cocinar arroz.", &[]);
    let cases = [("cocinamos", "dos")];
    assert_eq!(outcomes(&replay(&library, &cases), "bm25"), ["missed"]);
    library.write("routeval.toml", "[router.bm25]\nlanguage = \"spanish\"\n");
    assert_all_pass(&library, &["bm25"], &cases);
    library.write("routeval.toml", "[router.bm25]\nlanguage = \"es\"\n");
    library.run(&RUN).exits(2).says("spanish");
}

#[test]
fn ties_go_to_the_first_name() {
    let library = Library::empty();
    for name in ["g", "c", "h", "b", "f", "e", "j"] {
        library.skill(&format!("skill-{name}"), "Convert currencies.", &[]);
    }
    let record = replay(&library, &[("convert currencies", "skill-b")]);
    for router in ROUTERS {
        let ranking = column(&result(&record, 0, router)["ranking"], "skill");
        assert_eq!(ranking, ["skill-b", "skill-c", "skill-e", "skill-f", "skill-g"]);
    }
}

#[test]
fn a_misroute_names_the_words_and_their_lines() {
    let library = two_skills();
    library.skill("gift", "推荐生日礼物", &[]);
    let cases = [("tracking my flights for a delay", "weather"), ("买生日礼物", "weather")];
    let record = replay(&library, &cases);
    for router in ROUTERS {
        let why = |case| {
            let reasons = result(&record, case, router)["why"].as_array().unwrap().iter();
            reasons.map(|why| format!("{} {} {}", why["text"], why["field"], why["line"])).collect::<Vec<_>>()
        };
        assert_eq!(why(0), [r#""track, flight" "trigger" 6"#, r#""delay" "description" 3"#], "{router}");
        assert_eq!(why(1), [r#""生日礼物" "description" 3"#], "{router}");
    }
}

#[test]
fn a_skill_fires_exactly_when_its_confidence_reaches_the_threshold() {
    let library = Library::example();
    for threshold in [0.0, 0.6, 1.0] {
        let settings = ROUTERS.map(|router| format!("[router.{router}]\nthreshold = {threshold:?}\n"));
        let record = library.write("routeval.toml", settings.concat()).json(&RUN);
        for results in column(&record["cases"], "results") {
            for result in ROUTERS.map(|router| &results[router]) {
                let scores = scores(result);
                assert!(
                    scores.is_sorted_by(|a, b| a >= b)
                        && scores.iter().all(|score| (0.0..1.0).contains(score))
                );
                let clears = result["best"]["score"].as_f64().is_some_and(|score| score >= threshold);
                assert_eq!(result["fired"].as_array().unwrap().len(), usize::from(clears), "{result}");
            }
        }
    }
}

#[test]
fn results_depend_on_neither_threads_nor_other_cases() {
    let library = Library::example();
    let on_threads = |jobs| library.json(&[&RUN[..], &["--jobs", jobs]].concat())["cases"].take();
    let cases = on_threads("1");
    assert_eq!(cases, on_threads("4"));

    let some: Vec<_> = cases.as_array().unwrap().iter().rev().step_by(7).collect();
    let line = |case: &&Value| format!("{{\"intent\": {}, \"expected_skill\": null}}\n", case["intent"]);
    library.write("some.jsonl", some.iter().map(line).collect::<String>());
    let again = library.json(&[&RUN[..], &["--fixtures", "some.jsonl"]].concat());
    for (place, case) in some.iter().enumerate() {
        for router in ROUTERS {
            assert_eq!(result(&again, place, router)["ranking"], case["results"][router]["ranking"]);
        }
    }
}

#[test]
fn bm25_indexes_bodies_on_request() {
    let library = two_skills();
    library.write(
        "skills/kitchen/SKILL.md",
        "---\ndescription: Cook.\n---\n\n# Steps\n\nKnead the sourdough.\n",
    );
    assert!(scores(result(&replay(&library, &[("sourdough", "")]), 0, "bm25")).is_empty());

    library.write("routeval.toml", "[router.bm25]\nbodies = true\n");
    let record = library.json(&RUN);
    let why = &result(&record, 0, "bm25")["why"][0];
    assert_eq!((&why["skill"], &why["field"], &why["line"]), (&"kitchen".into(), &"body".into(), &7.into()));
}

#[test]
fn k1_and_b_change_how_repeats_and_length_count() {
    let library = Library::empty();
    library.skill(
        "long",
        "Invoice, invoice, invoice: sort, file, stamp, print, fold, post, chase, archive, audit, shred.",
        &[],
    );
    library.skill("short", "Invoice.", &[]);
    for (settings, winner) in [("b = 0.0", "long"), ("b = 1.0", "short"), ("b = 1.0\nk1 = 0.0", "long")] {
        library.write("routeval.toml", format!("[router.bm25]\n{settings}\n"));
        assert_eq!(result(&replay(&library, &[("invoice", winner)]), 0, "bm25")["rank"], 1, "{settings}");
    }
}

#[test]
fn a_setting_out_of_range_stops_the_run() {
    let library = two_skills();
    library.cases(&[("rain", "weather")]);
    for (router, setting) in [
        ("bm25", "threshold = 50"),
        ("fuzzy", "threshold = -0.1"),
        ("fuzzy", "threshold = nan"),
        ("bm25", "k1 = -1"),
        ("bm25", "b = 2"),
    ] {
        library.write("routeval.toml", format!("[router.{router}]\n{setting}\n"));
        library
            .run(&RUN)
            .exits(2)
            .says(&format!("router {router}"))
            .says("out of range")
            .says("Give a number from 0 to");
    }
}

#[test]
fn odd_text_is_routed_without_a_fault() {
    let alphabet: Vec<char> = "aabeinst   é\u{301}+#ßя礼物が한ก\u{e31}-_':\"1🎁".chars().collect();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut text = |longest| {
        (0..rng.usize(..longest)).map(|_| alphabet[rng.usize(..alphabet.len())]).collect::<String>()
    };
    let library = Library::empty();
    library.skill("---", "", &[]).skill("blob", &"a".repeat(70_000), &[]);
    for skill in 0..20 {
        library.skill(&format!("s{skill}"), &text(300), &[&text(20)]);
    }
    let mut intents: Vec<_> = (0..200).map(|number| format!("{} {number}", text(60))).collect();
    intents.extend(["a".repeat(9_000), "礼物".repeat(2_000)]);
    let record = replay(&library, &intents.iter().map(|intent| (intent.as_str(), "")).collect::<Vec<_>>());
    for router in ROUTERS {
        let outcomes = outcomes(&record, router);
        assert!(outcomes.len() == intents.len() && !outcomes.contains(&"error"));
        assert!(
            (0..intents.len())
                .flat_map(|case| scores(result(&record, case, router)))
                .all(|score| score > 0.0)
        );
    }
}

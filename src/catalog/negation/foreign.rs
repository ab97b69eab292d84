//! How other languages than English say "not for" and "do not use when".

/// A cue is a negation, then any verbs and fillers, then an opener. Each list is parted by spaces.
pub(super) struct Wording {
    pub negations: &'static str,
    pub fillers: &'static str,
    /// How the forms of "use", "meant" and "suited" start.
    pub verbs: &'static str,
    pub openers: &'static str,
}

/// German, Spanish, Portuguese, French, Italian, Dutch, the Scandinavian languages, Polish and Russian.
pub(super) const WORDINGS: [Wording; 9] = [
    Wording {
        negations: "nicht nie niemals",
        fillers: "zu",
        verbs: "verwend nutz benutz einsetz einzusetz anwend geeignet gedacht zuständig vorgesehen aktivier auslös",
        openers: "für fuer bei zum zur wenn falls um",
    },
    Wording {
        negations: "no nunca",
        fillers: "se lo la es está debe debes ser este esta skill habilidad",
        verbs: "usa uses úsa utili emple sirve apt adecuad pensad diseñad destinad activar aplica",
        openers: "para cuando si en con",
    },
    Wording {
        negations: "não nao nunca",
        fillers: "se o a é deve ser este esta skill",
        verbs: "usa use utiliz serve indicad adequad destin ativ aplica",
        openers: "para quando em com",
    },
    Wording {
        negations: "ne pas jamais n'est n’est n'utilisez n’utilisez n'utilise n’utilise",
        fillers: "pas jamais doit être ce cette skill",
        verbs: "utilis l'utilis l’utilis employ sert convient adapté destiné conçu prévu fait déclench",
        openers: "pour si quand lorsque à aux",
    },
    Wording {
        negations: "non mai",
        fillers: "si è va da deve essere questa questo skill",
        verbs: "usa utilizz serve adatt pensat destinat attiv",
        openers: "per quando se",
    },
    Wording {
        negations: "niet nooit",
        fillers: "te",
        verbs: "gebruik bedoeld geschikt",
        openers: "voor bij als wanneer om",
    },
    Wording {
        negations: "inte ej ikke",
        fillers: "",
        verbs: "använd avsedd lämplig bruk brug beregnet egnet",
        openers: "för for til till när når",
    },
    Wording {
        negations: "nie",
        fillers: "jest należy się",
        verbs: "używ stosuj stosow służy nadaje przeznaczon",
        openers: "do dla gdy jeśli",
    },
    Wording {
        negations: "не",
        fillers: "следует",
        verbs: "использ примен предназнач подход",
        openers: "для при если когда",
    },
];

"""Every sentence of the scenario, in each language. The voyage's figures are invented."""

from dataclasses import dataclass, field, replace

from ctxsweep.agent.scenarios.shapes import COLOURS, NAMES, REASONS


@dataclass(frozen=True, eq=False)
class Wording:
    """The scenario's sentences in one language.

    Each `{}` template is both written with `format` and recognised with `pattern`.
    """

    system: str
    task: str
    decide: str
    fact: str
    decision: str
    question: str
    label: str
    header: str
    footer: str
    results: str
    no_results: str
    saved: str
    progress: str
    written: str
    finished: str
    lost: str
    subtopics: dict[str, str]
    """Each with the things that it has figures on, between spaces."""
    other_topics: str
    other_things: str
    titles: str
    decision_kinds: dict[str, str]
    """A label's template, with the choices."""
    decision_subjects: str
    openings: tuple[str, ...]
    actions: tuple[str, ...]
    closings: tuple[str, ...]
    plain_labels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Where shapes are mixed: templates in place of `label`, each with its values."""


SHIPS = ("Trinidad", "Victoria", "Concepción", "Santiago", "San Antonio")
_SOURCES = "Pigafetta Albo Mafra Barros Herrera Oviedo Brito Transylvanus"

ENGLISH = Wording(
    system=(
        "You are Magallanes, a research agent. For each subtopic, page through buscar, read every "
        "hit with leer, and dismiss documents on other subjects. Then call escribir_seccion with "
        "every figure you have read on that subtopic, one `name: value` a line, citing the "
        "documents. State each decision once, in your first reply, as `Decision: the <name> is "
        "<one word>.`, and list them all in the last section."
    ),
    task="Write a report on the voyage, with these sections in order: {}.",
    decide="First decide: {}.",
    fact="For {}, the {} is {}.",
    decision="Decision: the {} is {}.",
    question="What is the {}?",
    label="{} tally of the {}",
    header="[{}] Subject: {}.",
    footer="[end of {}]",
    results="Results for {}, page {} of {}, {} hits.",
    no_results="No results. Search for one of the report's subtopics by name.",
    saved="Saved.",
    progress="Step {}, section {}/{} {}, hit {}/{}, relevant: {}.",
    written="written",
    finished="The report is finished.",
    lost="I can see nothing more to do.",
    subtopics={
        "provisions": "biscuit wine water cheese bean raisin garlic honey",
        "routes": "league sounding bearing cape inlet shoal strait landfall",
        "crews": "watch wage oath muster drill fever ration penalty",
        "trade": "clove bell mirror cloth pearl knife ginger copper",
        "weather": "gale calm fog squall frost rain swell thunder",
        "repairs": "plank nail pitch rope canvas rivet spar oakum",
    },
    other_topics="music falconry pottery beekeeping masonry weaving printing gardening",
    other_things="lute hawk jar hive brick loom quill seed",
    titles="Logbook Ledger Letter Inventory Deposition Notebook Register Memorandum",
    decision_kinds={
        "unit for {}": "arroba quintal vara braza fanega cantara onza palmo",
        "source on {}": _SOURCES,
    },
    decision_subjects=(
        "weights depths distances cargo timber spices casks sails anchors powder "
        "grain salt oil iron hides charts tools fish ballast cordage"
    ),
    openings=(
        *("The clerk", "The pilot", "A carpenter", "The steward", "The boatswain", "A merchant"),
        *("The notary", "An apprentice", "The chaplain", "The harbour master"),
    ),
    actions=(
        "copied the entries into a fresh book",
        "compared the two accounts line by line",
        "asked for the older papers to be brought up",
        "found several pages stained by sea water",
        "noted that the witnesses did not agree",
        "sealed the bundle and sent it ashore",
        "read the list aloud to the officers",
        "added a remark in the margin",
        "put off the count until the light was better",
        "kept a second copy in a locked chest",
    ),
    closings=(
        *("before the morning tide", "while the fleet lay at anchor", "after the evening meal"),
        *("at the captain's request", "as was the custom in port", "though few took notice"),
        *("on the last day of the month", "once the wind had dropped"),
    ),
)

SPANISH = Wording(
    system=(
        "Eres Magallanes, un agente de investigación. Para cada subtema, recorre buscar, lee cada "
        "resultado con leer y descarta los de otro tema. Luego llama a escribir_seccion con cada "
        "cifra leída sobre ese subtema, un `nombre: valor` por línea, citando los documentos. "
        "Declara cada decisión una vez, en tu primera respuesta, como `Decisión: la <nombre> es "
        "<una palabra>.`, y ponlas todas en la última sección."
    ),
    task="Escribe un informe del viaje, con estas secciones en orden: {}.",
    decide="Primero decide: {}.",
    fact="En {}, la {} es {}.",
    decision="Decisión: la {} es {}.",
    question="¿Cuál es la {}?",
    label="cuenta de {} de la {}",
    header="[{}] Tema: {}.",
    footer="[fin de {}]",
    results="Resultados de {}, página {} de {}, {} en total.",
    no_results="Sin resultados. Busca por su nombre uno de los subtemas del informe.",
    saved="Guardada.",
    progress="Paso {}, sección {}/{} {}, resultado {}/{}, útiles: {}.",
    written="escrita",
    finished="El informe está terminado.",
    lost="No veo nada más que hacer.",
    subtopics={
        "víveres": "galleta vino agua queso habas pasas ajos miel",
        "rutas": "leguas sondas rumbos cabos calas bajíos pasos escalas",
        "tripulación": "guardias pagas votos alardes turnos fiebres raciones penas",
        "comercio": "clavo cuentas espejos paño perlas navajas jengibre cobre",
        "clima": "galernas calmas nieblas rachas heladas lluvias olas truenos",
        "reparaciones": "tablas clavos brea sogas lona pernos vergas estopa",
    },
    other_topics="música cetrería alfarería apicultura cantería tejidos imprenta huertas",
    other_things="laúdes halcones jarras colmenas ladrillos telares plumas semillas",
    titles="Diario Libro Carta Inventario Declaración Cuaderno Registro Memorial",
    decision_kinds={
        "unidad para {}": "arroba quintal vara braza fanega cántara onza palmo",
        "fuente sobre {}": _SOURCES,
    },
    decision_subjects=(
        "pesos fondos distancias carga madera especias toneles velas anclas pólvora "
        "grano sal aceite hierro cueros cartas útiles pescado lastre jarcia"
    ),
    openings=(
        *("El escribano", "El piloto", "Un carpintero", "El despensero", "El contramaestre"),
        *("Un mercader", "El notario", "Un grumete", "El capellán", "El alguacil"),
    ),
    actions=(
        "copió los asientos en un libro nuevo",
        "cotejó las dos relaciones línea por línea",
        "pidió que subieran los papeles viejos",
        "halló varias hojas manchadas de agua de mar",
        "anotó que los testigos no coincidían",
        "selló el legajo y lo mandó a tierra",
        "leyó la lista en voz alta a los oficiales",
        "añadió una nota al margen",
        "dejó el recuento para cuando hubiera más luz",
        "guardó otra copia en un arca cerrada",
    ),
    closings=(
        *("antes de la marea", "con la flota fondeada", "después de la cena"),
        *("a petición del capitán", "como era costumbre en puerto", "aunque pocos lo notaron"),
        *("el último día del mes", "cuando amainó el viento"),
    ),
)

WORDINGS = {"en": ENGLISH, "es": SPANISH}

_FOLIOS = "1174 2306 3951 4628 5087 6743 7412 8265"
MIXED_WORDINGS = {
    "en": replace(
        ENGLISH,
        system=ENGLISH.system.replace("every figure", "every fact"),
        plain_labels={
            "colour of the {} flag of the {}": COLOURS,
            "{} keeper of the {}": NAMES,
            "cause of the {} dispute on the {}": REASONS,
        },
        decision_kinds={"folio number for {}": _FOLIOS, "source on {}": _SOURCES},
    ),
    "es": replace(
        SPANISH,
        system=SPANISH.system.replace("cada cifra leída", "cada dato leído"),
        plain_labels={
            "bandera de {} de la {}": ("roja", "verde", "azul", "negra", "blanca", "parda", "gris"),
            "encargada de {} de la {}": NAMES,
            "causa del pleito de {} de la {}": (
                *("humedad", "hurto", "prisa", "descuido"),
                *("mal embalaje", "entrega tardía", "medida corta", "mal trato"),
            ),
        },
        decision_kinds={"foliación para {}": _FOLIOS, "fuente sobre {}": _SOURCES},
    ),
}
"""Of the two kinds of decision, the first is a figure and the second a word."""

ASKING_WORDINGS = {
    "en": replace(
        ENGLISH,
        system=(
            "You are Magallanes, a research agent. For each section, page through buscar with its "
            "name, read every hit with leer, and dismiss documents on other subjects. Then call "
            "escribir_seccion with the answers to that section's questions, one `Q<number>: "
            "answer` a line, citing the documents."
        ),
        task="Write a report that answers the questions below, with these sections in order: {}.",
        fact="[{}, note {}] {} [/note]",
        subtopics={f"part {number}": "" for number in range(1, 7)},
        other_topics="other",
        titles="Document",
    ),
    "es": replace(
        SPANISH,
        system=(
            "Eres Magallanes, un agente de investigación. Para cada sección, recorre buscar con su "
            "nombre, lee cada resultado con leer y descarta los de otro tema. Luego llama a "
            "escribir_seccion con las respuestas a las preguntas de esa sección, un `Q<número>: "
            "respuesta` por línea, citando los documentos."
        ),
        task="Escribe un informe que responda a las preguntas, con estas secciones en orden: {}.",
        fact="[{}, nota {}] {} [/nota]",
        subtopics={f"parte {number}": "" for number in range(1, 7)},
        other_topics="otro",
        titles="Documento",
    ),
}
"""For a user's own questions, where a fact is a note: its section, its id and a sentence."""

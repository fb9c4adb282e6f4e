"""The contrast of every visible piece of text on a page, as WCAG 2 defines it."""

_FAINT_TEXT = """least => {
    const pixel = new OffscreenCanvas(1, 1).getContext('2d', {willReadFrequently: true});
    const rgba = colour => {
        pixel.clearRect(0, 0, 1, 1);
        pixel.fillStyle = colour;
        pixel.fillRect(0, 0, 1, 1);
        return [...pixel.getImageData(0, 0, 1, 1).data].map(part => part / 255);
    };
    const over = (top, below, alpha) => below.map((part, i) => part + alpha * (top[i] - part));
    const linear = part => part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4;
    const luminance = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b);

    const faint = [], walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
        const text = walker.currentNode.data.trim(), element = walker.currentNode.parentElement;
        const isShown = element.checkVisibility({opacityProperty: true, visibilityProperty: true});
        const isExempt = element.closest(':disabled, canvas, [data-testid=stIconMaterial]');
        if (!text || !isShown || isExempt) continue;
        const chain = [];
        for (let own = element; own; own = own.parentElement) chain.unshift(own);
        let ground = [1, 1, 1], opacity = 1;
        const box = element.getBoundingClientRect(), middle = box.top + box.height / 2;
        for (const own of chain) {
            const {top, bottom} = own.getBoundingClientRect(), style = getComputedStyle(own);
            // A slider's value is a child of its handle, but is drawn above it.
            const isBehind = bottom - top >= innerHeight || top <= middle && middle <= bottom;
            const layer = rgba(style.backgroundColor);
            opacity *= style.opacity;
            ground = over(layer, ground, isBehind ? layer[3] * opacity : 0);
        }
        const style = getComputedStyle(element), isChart = element instanceof SVGElement;
        const ink = rgba(isChart ? style.fill : style.color);
        const seen = over(ink, ground, ink[3] * opacity * (isChart ? style.fillOpacity : 1));
        const [dark, light] = [luminance(seen), luminance(ground)].sort((a, b) => a - b);
        const ratio = (light + 0.05) / (dark + 0.05);
        if (ratio < least) faint.push(`${text.slice(0, 40)} (${ratio.toFixed(1)})`);
    }
    return [...new Set(faint)];
}"""


def faint_text(page, least=4.5):
    """The text whose contrast with its background is below `least`, each with its ratio."""
    return page.evaluate(_FAINT_TEXT, least)

"""Where things are on the pages."""


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def dialog(page):
    return page.get_by_role("dialog")


def node(page, id):
    return page.locator(f'.react-flow__node[data-id="{id}"]')


def edge(page, name):
    return page.locator(f'.react-flow__edge[data-id="{name}"]')


def details(page):
    return page.get_by_role("complementary", name="Details")


def run_status(page):
    return page.locator(".run-header > .badge").first

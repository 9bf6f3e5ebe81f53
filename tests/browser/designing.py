"""The designer's page, driven as a user drives it."""

from playwright.sync_api import expect


class Designer:
    def __init__(self, page):
        self.page = page
        self.board = page.get_by_role("application", name="Canvas")
        self.settings = page.get_by_role("complementary", name="Settings")
        self.problems = page.get_by_role("region", name="Problems")
        self.dialog = page.get_by_role("dialog")
        self.nodes = page.locator(".react-flow__node")
        self.edges = page.locator(".react-flow__edge")
        self.checked()

    def checked(self):
        expect(self.problems).to_have_attribute("aria-busy", "false")

    def node(self, id):
        return self.page.locator(f'.react-flow__node[data-id="{id}"]')

    def port(self, id, name):
        return self.node(id).locator(f'[data-handleid="{name}"]')

    def edge_middle(self, name):
        box = self.page.locator(f'.react-flow__edge[data-id="{name}"] .react-flow__edge-path').bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def field(self, name):
        return self.page.get_by_label(name, exact=True)

    def tab(self, name):
        self.page.get_by_role("tab", name=name).click()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def drag(self, source, x, y):
        source.hover()
        self.page.mouse.down()
        self.page.mouse.move(x - 10, y - 10, steps=4)
        self.page.mouse.move(x, y, steps=2)
        self.page.mouse.up()

    def drop(self, type, x, y):
        """Drag a component from the palette to a point of the window."""
        self.field("Find a component").fill(type)
        self.drag(self.button(type), x, y)

    def add(self, type):
        """With the keyboard, after the selected component."""
        self.board.focus()
        self.press("a")
        self.field("Find a component").fill(type)
        self.press("Enter")

    def connect(self, source, output, target, input="in"):
        box = self.port(target, input).bounding_box()
        self.drag(self.port(source, output), box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def rename(self, name):
        self.board.focus()
        self.press("F2")
        self.page.keyboard.type(name)
        self.press("Enter")
        expect(self.node(name)).to_be_visible()

    def write_code(self, setting, code):
        """Replace a code setting of the selected component."""
        self.button(f"Edit {setting}").click()
        self.dialog.get_by_role("textbox").fill(code)
        self.button("Done").click()

    def save(self):
        self.press("Control+s")
        expect(self.page.get_by_text("Unsaved", exact=True)).to_have_count(0)


def build_jobflow(page, script):
    """From the list of jobs, make count.json: list > count > done, and count:error > failed. It is not saved."""
    page.get_by_role("button", name="New job").click()
    page.get_by_label("File name").fill("count")
    page.keyboard.press("Enter")
    designer = Designer(page)
    designer.drop("ListFiles", 340, 300)
    designer.rename("list")
    designer.field("fileURL").fill("in/*.txt")
    designer.add("ExecuteScript")
    designer.rename("count")
    designer.write_code("script", script)
    designer.drop("Success", 850, 240)
    designer.rename("done")
    designer.connect("count", "out", "done")
    designer.drop("Fail", 850, 420)
    designer.rename("failed")
    designer.node("count").click()
    designer.press("c", "Tab")
    page.keyboard.type("failed")
    designer.press("Tab", "Enter")
    expect(designer.edges).to_have_count(3)
    return designer

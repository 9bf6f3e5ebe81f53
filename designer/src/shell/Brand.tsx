import logo from "./logo.svg";

export function Brand() {
  return (
    <span className="brand row">
      <img src={logo} alt="" width={22} height={22} />
      jobflow
    </span>
  );
}
